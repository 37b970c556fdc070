package broker

import (
	"bufio"
	"cmp"
	"compress/flate"
	"compress/zlib"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// coding is a compression that can be searched.
type coding struct {
	decode func(*bufio.Reader) (io.Reader, error)
	// isLarge means that its decoder may take up to 16 MiB, and so needs a [slot].
	isLarge bool
}

var codings = map[string]coding{
	"gzip":    {decode: decodeGzip},
	"x-gzip":  {decode: decodeGzip},
	"deflate": {decode: decodeDeflate},
	"br":      {decode: decodeBrotli, isLarge: true},
	"zstd":    {decode: decodeZstd, isLarge: true},
}

// uncompressed are the labels that hide nothing. Object stores repeat whatever a file was uploaded with.
var uncompressed = []string{"", "identity", "none", "binary", "utf-8", "utf8", "aws-chunked"}

// The headers that offer and name a compression: of a whole body, and of each message of gRPC or Connect.
var (
	offerHeaders  = []string{"Accept-Encoding", "Grpc-Accept-Encoding", "Connect-Accept-Encoding"}
	codingHeaders = []string{contentEncoding, "Grpc-Encoding", "Connect-Content-Encoding"}
)

const (
	contentEncoding     = "Content-Encoding"
	webSocketExtensions = "Sec-Websocket-Extensions"
)

func decodeBrotli(from *bufio.Reader) (io.Reader, error) { return brotli.NewReader(from), nil }

// decodeDeflate also takes a stream without zlib's header, as browsers do.
func decodeDeflate(from *bufio.Reader) (io.Reader, error) {
	const method, checkDivisor = 8, 31
	head, _ := from.Peek(2)
	if len(head) == 2 && head[0]&0xf == method && (int(head[0])<<8|int(head[1]))%checkDivisor == 0 {
		return zlib.NewReader(from)
	}
	return flate.NewReader(from), nil
}

func decodeZstd(from *bufio.Reader) (io.Reader, error) {
	const maxWindow = 8 << 20 // as HTTP has it
	return zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}

// narrowCodings leaves a request offering only what can be searched, with a slot if that needs one and one is free.
func narrowCodings(header http.Header) *slot {
	header.Del(webSocketExtensions)
	taken := &slot{}
	cannotSearch := func(offer string) bool {
		name, _, _ := strings.Cut(offer, ";")
		name = codingName(name)
		known, isKnown := codings[name]
		return !isKnown && !slices.Contains(uncompressed, name) || known.isLarge && !taken.tryTake()
	}
	for _, name := range offerHeaders {
		for i, value := range header[name] {
			kept := slices.DeleteFunc(strings.Split(value, ","), cannotSearch)
			if offers := strings.Join(kept, ","); offers != value {
				header[name][i] = cmp.Or(strings.TrimSpace(offers), "identity")
			}
		}
	}
	return taken
}

func codingName(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// codingsOf lists the compressions that a response names.
func codingsOf(header http.Header) (names []string, isByMessage bool) {
	for _, key := range codingHeaders {
		for name := range strings.SplitSeq(strings.Join(header[key], ","), ",") {
			name = codingName(name)
			if !slices.Contains(uncompressed, name) {
				names = append(names, name)
				isByMessage = key != contentEncoding
			}
		}
	}
	return names, isByMessage
}

// largeDecoders bounds their memory for the whole process.
var largeDecoders = make(chan struct{}, 2)

// decoderWait is bounded because streams can keep every decoder for as long as they last.
const decoderWait = 30 * time.Second

var errNoDecoder = &WithheldError{fmt.Sprintf("waited %v for a free Brotli or Zstandard decoder", decoderWait)}

// slot is one exchange's place among those.
type slot struct{ isTaken atomic.Bool }

func (s *slot) tryTake() bool {
	if !s.isTaken.Load() {
		select {
		case largeDecoders <- struct{}{}:
			s.isTaken.Store(true)
		default:
		}
	}
	return s.isTaken.Load()
}

func (s *slot) take(ctx context.Context) error {
	if s.isTaken.Load() {
		return nil
	}
	select {
	case largeDecoders <- struct{}{}:
		s.isTaken.Store(true)
		return nil
	case <-time.After(decoderWait):
		return errNoDecoder
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *slot) release() {
	if s.isTaken.Swap(false) {
		<-largeDecoders
	}
}
