// Package earlyanswer lets a reverse proxy pass on an answer that comes before its request's body has all been sent.
// Left alone, net/http cuts such an answer short as soon as the sending fails, at either end.
package earlyanswer

import (
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
)

// Serve keeps the client's body open to the proxy while the answer is written.
func Serve(proxy http.Handler, w http.ResponseWriter, r *http.Request) {
	if r.ProtoMajor > 1 || r.ContentLength == 0 {
		proxy.ServeHTTP(w, r)
		return
	}
	_ = http.NewResponseController(w).EnableFullDuplex()
	body := &body{ReadCloser: r.Body}
	watched := *r // the server still needs the body that it made
	watched.Body = body
	proxy.ServeHTTP(writer{w, body}, &watched)
}

type body struct {
	io.ReadCloser
	isRead atomic.Bool
}

func (b *body) Read(buffer []byte) (int, error) {
	size, err := b.ReadCloser.Read(buffer)
	if err == io.EOF {
		b.isRead.Store(true)
	}
	return size, err
}

type writer struct {
	http.ResponseWriter
	body *body
}

// WriteHeader makes an early answer its connection's last. In full duplex, net/http resets the request that follows
// one whose body outlasts its handler.
func (w writer) WriteHeader(status int) {
	if status >= http.StatusOK && !w.body.isRead.Load() {
		w.Header().Set("Connection", "close")
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w writer) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Conn leads to a server that may answer and hang up without reading.
type Conn struct {
	net.Conn
	isReset, isDrained atomic.Bool
}

// Write reports no error until all has been read. The transport would close the connection with the answer still in it.
func (c *Conn) Write(buffer []byte) (int, error) {
	if c.isDrained.Load() {
		return c.Conn.Write(buffer)
	}
	if _, err := c.Conn.Write(buffer); errors.Is(err, syscall.ECONNRESET) {
		c.isReset.Store(true)
	}
	return len(buffer), nil
}

// Read reports a reset that a write has met. The kernel reports each only once.
func (c *Conn) Read(buffer []byte) (int, error) {
	size, err := c.Conn.Read(buffer)
	if err != nil {
		c.isDrained.Store(true)
	}
	if errors.Is(err, io.EOF) && c.isReset.Load() {
		err = syscall.ECONNRESET
	}
	return size, err
}

// CloseWrite is for a connection that was upgraded.
func (c *Conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
