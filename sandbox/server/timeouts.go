package server

import (
	"io"
	"net/http"
	"slices"
	"time"
)

// progressSize is how much a caller must send or read to have its time start anew.
const progressSize = 64 << 10

// timeouts say how long a slow caller may hold a connection. A program's own time is bounded by its profile.
type timeouts struct{ header, request, write, idle time.Duration }

var standardTimeouts = timeouts{
	header: 10 * time.Second, request: 30 * time.Second, write: 30 * time.Second, idle: time.Minute,
}

func (t timeouts) server(handler http.Handler) *http.Server {
	return &http.Server{
		ReadHeaderTimeout: t.header, ReadTimeout: t.request, WriteTimeout: t.request + t.write, IdleTimeout: t.idle,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			timed := *r
			timed.Body = &timedBody{ReadCloser: r.Body, connection: http.NewResponseController(w), timeout: t.request}
			handler.ServeHTTP(timedWriter{w, t.write}, &timed)
		}),
	}
}

// timedBody lets a body take long to arrive, but not stall.
type timedBody struct {
	io.ReadCloser
	connection *http.ResponseController
	timeout    time.Duration
	progress   int
}

// Read sets no deadline at the body's end, where it would end the request's context.
func (b *timedBody) Read(p []byte) (int, error) {
	count, err := b.ReadCloser.Read(p)
	b.progress += count
	if err == nil && b.progress >= progressSize {
		b.progress = 0
		_ = b.connection.SetReadDeadline(time.Now().Add(b.timeout))
	}
	return count, err
}

// timedWriter starts the time anew at each write, so that a run may be long but its reader may not stall.
type timedWriter struct {
	http.ResponseWriter
	timeout time.Duration
}

func (w timedWriter) WriteHeader(status int) {
	w.extend()
	w.ResponseWriter.WriteHeader(status)
}

func (w timedWriter) Write(p []byte) (written int, _ error) {
	for chunk := range slices.Chunk(p, progressSize) {
		w.extend()
		count, err := w.ResponseWriter.Write(chunk)
		written += count
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w timedWriter) extend() {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.timeout))
}
