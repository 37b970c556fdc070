package api

import (
	"context"
	"encoding/json"
	"errors"
	"hardened/sandbox/internal/lasting"
	"net/http"
	"sync"
	"time"
)

// keepAlive is well within the time after which proxies close a silent connection.
const keepAlive = 15 * time.Second

// lastLineTime is how long a reader has for the error that ends its stream.
const lastLineTime = time.Second

// lastingEvent is a line of a stream about a lasting sandbox. It has one of its fields, or as a keep-alive none.
type lastingEvent struct {
	Process *lasting.Process `json:"process,omitempty"`
	lasting.Event
	Change *lasting.Change `json:"change,omitempty"`
	Error  *failure        `json:"error,omitempty"`
}

// streaming is for a handler that may take long. Its request ends if the caller's token is revoked.
func streaming(handle handler) handler {
	return func(x *exchange) error {
		ctx, err := x.call.Stream(x.r.Context())
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream := *x // a failure is answered under the request's own context, which has not ended
		stream.r = x.r.WithContext(ctx)
		return handle(&stream)
	}
}

// streamWith is for a request whose body has been read, in the time that any request has, and has left that input.
func (x *exchange) streamWith(input []byte, handle handler) error {
	return streaming(func(x *exchange) error {
		if err := x.call.Hold(len(input)); err != nil {
			return err
		}
		return handle(x)
	})(x)
}

// follow sends events up to an exit or an error. It asks for one only once the reader has had the one before.
func (x *exchange) follow(first lastingEvent, next func() (lastingEvent, error)) {
	x.set("Content-Type", streamType)
	x.set("X-Accel-Buffering", "no")
	var mu sync.Mutex
	send := func(e lastingEvent) error {
		mu.Lock()
		defer mu.Unlock()
		return errors.Join(json.NewEncoder(x.w).Encode(e), http.NewResponseController(x.w).Flush())
	}
	stop := every(keepAlive, func() { _ = send(lastingEvent{}) }) // a failed write ends the request's context
	defer stop()
	for e := first; send(e) == nil && e.Exit == nil && e.Error == nil; {
		var err error
		if e, err = next(); err != nil {
			e = lastingEvent{Error: x.failureOf(err)}
		}
	}
}

// waitForReader lets it stall for any time, as a pager does, unless its token is revoked or the service stops.
func (x *exchange) waitForReader() (stop func() bool) {
	controller := http.NewResponseController(x.w)
	_ = controller.SetWriteDeadline(time.Time{})
	return context.AfterFunc(x.r.Context(), func() { _ = controller.SetWriteDeadline(time.Now().Add(lastLineTime)) })
}

// every repeats a function until stop, which waits for it.
func every(interval time.Duration, repeat func()) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				repeat()
			case <-stopped:
				return
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}
