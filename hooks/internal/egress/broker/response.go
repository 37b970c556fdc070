package broker

import (
	"errors"
	"io"
	"net/http"
	"sync"
)

// Response removes the secrets from a response: from its header now, and from the rest as that is read.
func (m *Mask) Response(response *http.Response) {
	m.Header(response.Header)
	m.Header(response.Trailer)
	body := &maskedBody{mask: m, response: response, source: response.Body}
	body.reader, body.writer = io.Pipe()
	response.Body = body
	if server, ok := body.source.(socket); ok {
		response.Body = struct {
			io.ReadCloser
			socket
		}{body, server}
	}
}

// maskedBody starts at its first read, since the trailer changes when the source ends.
type maskedBody struct {
	mask     *Mask
	response *http.Response
	source   io.ReadCloser
	start    sync.Once
	reader   *io.PipeReader
	writer   *io.PipeWriter
}

func (b *maskedBody) Read(buffer []byte) (int, error) {
	b.start.Do(func() {
		go func() {
			err := b.mask.Copy(b.writer, b.source)
			b.mask.Header(b.response.Trailer)
			b.writer.CloseWithError(err)
		}()
	})
	return b.reader.Read(buffer)
}

// socket is the body of a WebSocket, which goes both ways.
type socket interface {
	io.Writer
	CloseWrite() error
}

func (b *maskedBody) Close() error { return errors.Join(b.reader.Close(), b.source.Close()) }
