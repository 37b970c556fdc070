package broker

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A compressed response's header waits for this much of its body, or this long if it may be a stream.
const (
	previewSize = 16 << 10
	previewTime = 20 * time.Millisecond
)

// search returns a response whose compression hides no secret. It closes the body if it fails.
func (t *Transport) search(response *http.Response, mask *Mask, taken *slot) (*http.Response, error) {
	names, isByMessage := codingsOf(response.Header)
	names = append(names, response.Header[webSocketExtensions]...)
	if len(names) == 0 || hasNoBody(response) {
		taken.release()
		return response, nil
	}
	// The original's trailer changes when its body ends, which may now be before the caller reads.
	searched := *response
	searched.Trailer = response.Trailer.Clone()
	body := &searchedBody{source: response, response: &searched, slot: taken, report: t.report}
	searched.Body = body

	c, isKnown := codings[strings.Join(names, ",")]
	var err error
	switch {
	case !isKnown || response.StatusCode == http.StatusSwitchingProtocols:
		err = &WithheldError{fmt.Sprintf("is compressed with %.40q", mask.Text(strings.Join(names, ", ")))}
	case c.isLarge:
		err = taken.take(response.Request.Context())
	default:
		taken.release()
	}
	switch {
	case err != nil:
	case isByMessage:
		body.Reader = &messageSearcher{mask: mask, coding: c, from: response.Body}
	case response.StatusCode == http.StatusPartialContent:
		err = body.searchRange(t.Next, mask, c)
	default:
		err = body.searchWhole(mask, c)
	}
	if err != nil {
		_ = body.Close()
		return nil, err
	}
	return &searched, nil
}

func hasNoBody(response *http.Response) bool {
	return response.Request.Method == http.MethodHead ||
		response.StatusCode == http.StatusNoContent || response.StatusCode == http.StatusNotModified
}

// searchedBody is the body of response, and is read from that of source.
type searchedBody struct {
	io.Reader
	source, response *http.Response
	slot             *slot
	report           func(error)
}

func (b *searchedBody) Read(buffer []byte) (int, error) {
	size, err := b.Reader.Read(buffer)
	if errors.Is(err, io.EOF) {
		b.response.Trailer = b.source.Trailer.Clone()
	}
	b.report(err)
	return size, err
}

func (b *searchedBody) Close() error {
	b.slot.release()
	return b.source.Body.Close()
}

// searchWhole decodes a body that has a secret near its start, as an error's text may, so that it can be masked.
// By any later secret the header has gone, and the body can only be cut short.
func (b *searchedBody) searchWhole(mask *Mask, c coding) error {
	head, rest := preview(b.source)
	whole := io.MultiReader(bytes.NewReader(head), rest)
	end := failing{errMore}
	if ended, ok := rest.(failing); ok && errors.Is(ended.err, io.EOF) {
		end = ended
	}
	_, err := io.Copy(io.Discard, mask.newSearcher(io.MultiReader(bytes.NewReader(head), end), c))
	switch {
	case err == nil:
		b.Reader = whole
	case errors.Is(err, errMore):
		b.Reader = mask.newSearcher(whole, c)
		return nil
	case errors.Is(err, errHasSecret):
		b.response.ContentLength = -1
		b.response.Header.Del("Content-Length")
		b.response.Header.Del(contentEncoding)
		b.Reader, err = c.decode(bufio.NewReader(whole))
	}
	return err
}

// searchRange asks for the whole again, since a part of a compressed file cannot be decoded without all before it.
func (b *searchedBody) searchRange(server http.RoundTripper, mask *Mask, c coding) error {
	part := b.source
	refusal := &WithheldError{"is a part of a compressed file whose whole cannot be had"}
	var first, last int64
	_, err := fmt.Sscanf(part.Header.Get("Content-Range"), "bytes %d-%d", &first, &last)
	if err != nil || part.Request.Method != http.MethodGet || part.Request.ContentLength != 0 {
		return refusal
	}
	_ = part.Body.Close()
	request := part.Request.Clone(part.Request.Context())
	request.Header.Del("Range")
	request.Header.Del("If-Range")
	whole, err := server.RoundTrip(request)
	if err != nil {
		return err
	}
	b.source = whole
	differs := func(name string) bool { return !slices.Equal(whole.Header[name], part.Header[name]) }
	if whole.StatusCode != http.StatusOK || slices.ContainsFunc([]string{contentEncoding, "Etag"}, differs) {
		return refusal
	}
	searched := mask.newSearcher(whole.Body, c)
	b.Reader = io.LimitReader(searched, last-first+1)
	_, err = io.CopyN(io.Discard, searched, first)
	return err
}

// preview reads the start of a body.
func preview(response *http.Response) (head []byte, rest io.Reader) {
	var timeout <-chan time.Time
	if response.ContentLength < 0 {
		timeout = time.After(previewTime)
	}
	for len(head) < previewSize {
		next := startRead(response.Body)
		select {
		case <-timeout:
			return head, next
		case <-next.done:
		}
		head = append(head, next.data...)
		if next.err != nil {
			return head, failing{next.err}
		}
	}
	return head, response.Body
}

// pendingRead is a reader whose first read has been started.
type pendingRead struct {
	from io.Reader
	done chan struct{}
	data []byte
	err  error
}

func startRead(from io.Reader) *pendingRead {
	r := &pendingRead{from: from, done: make(chan struct{}), data: make([]byte, previewSize/4)}
	go func() {
		defer close(r.done)
		size, err := from.Read(r.data)
		r.data, r.err = r.data[:size], err
	}()
	return r
}

func (r *pendingRead) Read(buffer []byte) (int, error) {
	<-r.done
	if len(r.data) > 0 {
		size := copy(buffer, r.data)
		r.data = r.data[size:]
		return size, nil
	}
	if r.err != nil {
		return 0, r.err
	}
	return r.from.Read(buffer)
}

var errMore = errors.New("the body goes on")

// failing is a reader that has only an error.
type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }
