package server

import (
	"net/http"
	"time"
)

// patience is how long a slow caller may hold a connection. A program's own time is bounded by its profile.
type patience struct{ header, request, write, idle time.Duration }

var standardPatience = patience{header: 10 * time.Second, request: 30 * time.Second, write: 30 * time.Second, idle: time.Minute}

func (p patience) server(handler http.Handler) *http.Server {
	return &http.Server{
		ReadHeaderTimeout: p.header, ReadTimeout: p.request, WriteTimeout: p.request + p.write, IdleTimeout: p.idle,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.ServeHTTP(timedWriter{w, p.write}, r) }),
	}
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

func (w timedWriter) Write(p []byte) (int, error) {
	w.extend()
	return w.ResponseWriter.Write(p)
}

func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w timedWriter) extend() {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.timeout))
}
