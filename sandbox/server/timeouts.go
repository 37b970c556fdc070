package server

import (
	"bufio"
	"hardened/sandbox/internal/access"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// progressSize is how much a caller must send or read to have its time start anew.
const progressSize = 64 << 10

// timeouts say how long a slow caller may hold a connection. A program's own time is bounded by its profile.
// Only the time that a handler waits for the caller counts, so a quiet answer is not a stalled one.
type timeouts struct{ header, request, write, idle time.Duration }

var standardTimeouts = timeouts{
	header: 10 * time.Second, request: 30 * time.Second, write: 30 * time.Second, idle: time.Minute,
}

func (t timeouts) server(handler http.Handler) *http.Server {
	return &http.Server{
		ReadHeaderTimeout: t.header, ReadTimeout: t.request, WriteTimeout: t.request + t.write, IdleTimeout: t.idle,
		HTTP2: &http.HTTP2Config{WriteByteTimeout: t.write},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c := &clock{timeouts: t, deadlines: http.NewResponseController(w), isHTTP2: r.ProtoMajor == 2}
			c.left = t.request
			c.isBodyOver = r.Body == http.NoBody
			c.stopReading(0, nil, 0)
			c.timeWrites(0)
			defer c.finish()
			timed := r.WithContext(access.OnRevoked(access.OnStream(r.Context(), c.allowQuietBody), c.cutBody))
			timed.Body = timedBody{r.Body, c}
			handler.ServeHTTP(timedWriter{w, c}, timed)
		}),
	}
}

// clock sets the deadlines of one request.
type clock struct {
	timeouts
	deadlines *http.ResponseController
	isHTTP2   bool

	mu sync.Mutex
	// isOver means that the connection is no longer this request's, though a proxy may yet read its body.
	isOver bool
	// isBodyOver keeps a deadline from being set, which would then end the request's context.
	isBodyOver bool
	mayBeQuiet bool
	// hasOwnDeadline means that the handler decides how long a write may take.
	hasOwnDeadline bool
	// left is the time for the rest of progressSize, of which progress has arrived.
	left     time.Duration
	progress int
}

// after is no deadline for zero.
func after(timeout time.Duration) time.Time {
	if timeout == 0 {
		return time.Time{}
	}
	return time.Now().Add(timeout)
}

// timeReads needs the lock.
func (c *clock) timeReads(timeout time.Duration) {
	if !c.isOver && !c.isBodyOver {
		_ = c.deadlines.SetReadDeadline(after(timeout))
	}
}

func (c *clock) timeWrites(timeout time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isOver && !c.hasOwnDeadline {
		_ = c.deadlines.SetWriteDeadline(after(timeout))
	}
}

func (c *clock) startReading() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.mayBeQuiet {
		c.timeReads(c.left)
	}
}

func (c *clock) stopReading(count int, err error, waited time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isBodyOver = c.isBodyOver || err != nil
	c.left = max(c.left-waited, 1)
	c.progress += count
	if c.progress >= progressSize {
		c.progress = 0
		c.left = c.request
	}
	// There a deadline strikes even if nobody reads. With HTTP/1 it stays, for when net/http drains the body.
	if c.isHTTP2 && !c.mayBeQuiet {
		c.timeReads(0)
	}
}

// allowQuietBody is for a stream, such as a terminal's input.
func (c *clock) allowQuietBody() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mayBeQuiet = true
	c.timeReads(0)
}

// cutBody ends a read that no context would.
func (c *clock) cutBody() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timeReads(-1)
	c.isBodyOver = true
}

// finish bounds what net/http reads and writes after the handler.
func (c *clock) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isOver {
		_ = c.deadlines.SetWriteDeadline(after(c.write))
	}
	if c.mayBeQuiet {
		c.timeReads(c.request)
	}
	c.isOver = true
}

// timedBody lets a body take long to arrive, but not stall.
type timedBody struct {
	io.ReadCloser
	clock *clock
}

func (b timedBody) Read(p []byte) (int, error) {
	began := time.Now()
	b.clock.startReading()
	count, err := b.ReadCloser.Read(p)
	b.clock.stopReading(count, err, time.Since(began))
	return count, err
}

// timedWriter starts the time anew at each write, so that a run may be long but its reader may not stall.
type timedWriter struct {
	http.ResponseWriter
	clock *clock
}

func (w timedWriter) timed(write func()) {
	w.clock.timeWrites(w.clock.write)
	defer w.clock.timeWrites(0)
	write()
}

func (w timedWriter) WriteHeader(status int) {
	w.timed(func() { w.ResponseWriter.WriteHeader(status) })
}

func (w timedWriter) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, progressSize) {
		var count int
		w.timed(func() { count, err = w.ResponseWriter.Write(chunk) })
		written += count
		if err != nil {
			break
		}
	}
	return written, err
}

func (w timedWriter) FlushError() (err error) {
	w.timed(func() { err = w.clock.deadlines.Flush() })
	return err
}

func (w timedWriter) Flush() { _ = w.FlushError() }

// SetWriteDeadline replaces the time for each write, until the handler returns.
func (w timedWriter) SetWriteDeadline(deadline time.Time) error {
	c := w.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isOver {
		return nil
	}
	c.hasOwnDeadline = true
	return c.deadlines.SetWriteDeadline(deadline)
}

// SetReadDeadline gives no more time to a body that was cut, or was too slow.
func (w timedWriter) SetReadDeadline(deadline time.Time) error {
	c := w.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isOver || c.isBodyOver {
		return nil
	}
	return c.deadlines.SetReadDeadline(deadline)
}

// Hijack hands over a connection that has no deadline, and gets none.
func (w timedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	c := w.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	conn, buffered, err := c.deadlines.Hijack()
	c.isOver = c.isOver || err == nil
	return conn, buffered, err
}

func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
