// Package tcprelay joins two TCP connections so that each peer sees what the other did: the same bytes, and after
// the last of them the same end, whether that is a half-close, a close or a reset.
package tcprelay

import (
	"context"
	"errors"
	"hardened/internal/linux"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A peer that goes on writing to a connection that has ended may never read what is left for it.
	// It is reset this long after it has written so much.
	maxDiscarded = 256 << 10
	discardGrace = time.Second
	// detachTimeout is how long a server has to finish its answers after [ErrDetach].
	detachTimeout = 10 * time.Second
)

// ErrDetach is a [Prelude]'s way to end the server's connection and keep the client's.
var ErrDetach = errors.New("detach the client")

// Prelude writes to the server in the client's place. The relay takes over when it returns nil.
// Any other result counts as that of a read from the client, unless it is [ErrDetach].
type Prelude func(server io.Writer) error

type relay struct {
	client, server *end
	abort          context.CancelFunc
	// isSettled is set by whichever is first: the end of the server's bytes, or a detachment.
	isSettled  atomic.Bool
	isDetached bool
}

// Run closes both connections when they have ended, and resets them if the context ends first. It never times out,
// since an idle connection is a working one. It reports whether it has left the client open, after [ErrDetach].
func Run(ctx context.Context, client, server *net.TCPConn, prelude Prelude) (isDetached bool) {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	defer context.AfterFunc(ctx, func() {
		Reset(client)
		Reset(server)
	})()
	r := &relay{client: &end{conn: client}, server: &end{conn: server}, abort: abort}
	var answers sync.WaitGroup
	answers.Go(r.carryAnswers)
	var err error
	if prelude != nil {
		err = prelude(r.server)
	}
	switch {
	case err == nil:
		r.passEnd(r.server, r.client, pump(r.server, client))
	case !errors.Is(err, ErrDetach):
		r.passEnd(r.server, r.client, err)
	case r.isSettled.CompareAndSwap(false, true):
		_ = server.CloseWrite()
		defer time.AfterFunc(detachTimeout, abort).Stop()
	default: // the client has been told that the connection is over
		r.passEnd(r.server, r.client, io.EOF)
	}
	answers.Wait()
	if !r.isDetached {
		Reset(client) // unless it has been closed
	}
	Reset(server)
	return r.isDetached
}

func (r *relay) carryAnswers() {
	err := pump(r.client, r.server.conn)
	if r.isSettled.CompareAndSwap(false, true) {
		r.passEnd(r.client, r.server, err)
		return
	}
	r.isDetached = errors.Is(err, io.EOF)
	Close(r.server.conn)
}

// passEnd acts on the error that ended one direction.
func (r *relay) passEnd(to, from *end, err error) {
	isOrderly := errors.Is(err, io.EOF)
	switch {
	case linux.HasHungUp(from.conn):
		isOrderly = isOrderly && !from.wasReset()
	case !isOrderly && linux.HasHungUp(to.conn):
		r.discard(from) // the other direction passes on what is left, and the end
		return
	case !isOrderly:
		r.abort()
		return
	}
	if isOrderly {
		from.hasEnded.Store(true)
		_ = to.conn.CloseWrite()
		_ = linux.Await(from.conn, 0)
	}
	// Nothing more can pass either way. A close is a reset too, if the peer is still writing.
	if !isOrderly || !to.hasEnded.Load() {
		Flush(to.conn)
	}
	if isOrderly {
		Close(to.conn)
	} else {
		Reset(to.conn)
	}
	Close(from.conn)
}

func (r *relay) discard(from *end) {
	if _, err := io.CopyN(io.Discard, from.conn, maxDiscarded); err == nil {
		time.AfterFunc(discardGrace, r.abort)
	}
}

// end is one of a relay's connections. The kernel reports a reset once, so if a write gets it, a read sees only EOF.
type end struct {
	conn *net.TCPConn
	// hasEnded is set once it has been read to an orderly end.
	hasEnded atomic.Bool

	// writing is held until a write's error has been noted.
	writing sync.Mutex
	isReset bool
}

func (e *end) Write(data []byte) (size int, err error) {
	err = e.write(func() (err error) {
		size, err = e.conn.Write(data)
		return err
	})
	return size, err
}

func (e *end) write(write func() error) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	err := write()
	// EPIPE is for a reset that followed an orderly end, or that a read has reported.
	e.isReset = e.isReset || err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, unix.EPIPE)
	return err
}

// wasReset is for a connection that has hung up, on which no write blocks.
func (e *end) wasReset() bool {
	e.writing.Lock()
	defer e.writing.Unlock()
	return e.isReset
}
