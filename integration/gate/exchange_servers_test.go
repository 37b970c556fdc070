package gate

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

type compressor interface {
	io.WriteCloser
	Flush() error
}

// compressors are by the value of Content-Encoding. Deflate is sent in two ways.
var compressors = map[string]func(io.Writer) compressor{
	"gzip":    func(w io.Writer) compressor { return gzip.NewWriter(w) },
	"deflate": func(w io.Writer) compressor { return zlib.NewWriter(w) },
	"Deflate": func(w io.Writer) compressor { c, _ := flate.NewWriter(w, flate.BestSpeed); return c },
	"br":      func(w io.Writer) compressor { return brotli.NewWriterLevel(w, 2) },
	"zstd":    func(w io.Writer) compressor { c, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1)); return c },
}

func compress(coding, text string) []byte {
	newCompressor, isKnown := compressors[coding]
	if !isKnown {
		return []byte(text)
	}
	var packed bytes.Buffer
	c := newCompressor(&packed)
	_, _ = io.WriteString(c, text)
	_ = c.Close()
	return packed.Bytes()
}

// filler is the same each time, and compresses to about half.
func filler(size int) string {
	var text strings.Builder
	for numbers := rand.New(rand.NewPCG(1, 2)); text.Len() < size; {
		fmt.Fprintln(&text, numbers.Uint32())
	}
	return text.String()
}

// exchanges has a path for each way in which an answer can be shaped.
func exchanges() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/x/stored", stored)
	mux.HandleFunc("/x/stream", compressedStream)
	mux.HandleFunc("/x/messages", echoMessages)
	mux.HandleFunc("/x/bare", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("early") {
			w.Header().Set("Link", "</a.css>; rel=preload")
			w.WriteHeader(http.StatusEarlyHints)
		}
		w.Header()["Content-Type"], w.Header()["Content-Length"] = nil, nil
		_, _ = io.WriteString(w, "<html>")
	})
	mux.HandleFunc("/x/empty", func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.RawQuery)
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(status)
	})
	mux.HandleFunc("/x/trailer", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Trailer", "X-Sum")
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(compress("gzip", "text"))
		w.Header().Set("X-Sum", "12")
		w.Header().Set(http.TrailerPrefix+"X-Unannounced", "34")
	})
	// With no trailer, as most gRPC servers say it.
	mux.HandleFunc("/x/denied", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Grpc-Status", "7")
	})
	mux.HandleFunc("/x/closing", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Connection", "close") })
	mux.HandleFunc("/x/silent", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	mux.HandleFunc("/x/short", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.URL.RawQuery)
		_, _ = w.Write(compress(r.URL.RawQuery, filler(200_000))[:50_000])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	mux.HandleFunc("/x/mirror/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintln(w, r.Proto, r.Method, r.RequestURI, r.Header, r.ContentLength, string(body), r.Trailer)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Date"] = nil
		mux.ServeHTTP(w, r)
	})
}

// stored serves a file as an object store does: compressed whatever was asked, and in ranges. It ends with any key.
func stored(w http.ResponseWriter, r *http.Request) {
	size, _ := strconv.Atoi(r.FormValue("size"))
	content := compress(r.FormValue("coding"), filler(size)+r.Header.Get("Authorization"))
	w.Header().Set("Content-Encoding", r.FormValue("coding"))
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	w.Header().Set("Content-Type", "text/plain")
	w.Header().Set("Etag", `"1"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func compressedStream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Encoding", r.URL.RawQuery)
	_ = http.NewResponseController(w).Flush()
	events := compressors[r.URL.RawQuery](w)
	defer events.Close()
	for i := range 2 {
		select {
		case <-nextEvent:
		case <-r.Context().Done():
			return
		}
		_, _ = fmt.Fprintf(events, "data: %d\n", i)
		_ = events.Flush()
		_ = http.NewResponseController(w).Flush()
	}
	<-r.Context().Done()
}

// echoMessages answers as gRPC does, with a compressed message that has any key and a plain one.
func echoMessages(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Grpc-Encoding", "gzip")
	w.Header().Set("Content-Type", "application/grpc")
	for flag, content := range [][]byte{[]byte("plain"), compress("gzip", "hello "+r.Header.Get("Authorization"))} {
		_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{byte(flag)}, uint32(len(content))), content...))
	}
}
