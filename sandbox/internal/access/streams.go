package access

import (
	"context"
	"errors"
	"hardened/sandbox/internal/errkind"
	"maps"
	"slices"
	"time"
)

// DefaultStreams is how many one caller may have open.
const DefaultStreams = 2048

// MaxHeld is how many bytes of input and output one caller's streams may keep in memory together.
const MaxHeld = 256 << 20

// tokenCheckInterval is how soon a stream notices that its token has been revoked.
const tokenCheckInterval = time.Second

var errRevoked = Unauthorized.Errorf("the token has been revoked")

// streams are one caller's.
type streams struct {
	open  map[*Request]bool
	check *time.Timer
	held  int
}

// Stream is for a request that may stay open for long, which then counts as a stream and no longer as a request.
// Its body may then be quiet for any time. The context ends if the caller's token is revoked, and with the request.
func (r *Request) Stream(ctx context.Context) (context.Context, error) {
	life, err := r.beginStream()
	if err != nil {
		return ctx, err
	}
	notify(ctx, streamKey)
	ctx, cancel := context.WithCancelCause(ctx)
	context.AfterFunc(life, func() {
		cancel(context.Cause(life))
		if errors.Is(context.Cause(life), Unauthorized) {
			notify(ctx, revokedKey)
		}
	})
	return ctx, nil
}

func (r *Request) beginStream() (life context.Context, _ error) {
	q := r.quotas
	q.mu.Lock()
	defer q.mu.Unlock()
	own := q.streams[r.Caller]
	switch {
	case r.isClosed:
		return nil, context.Canceled
	case r.life != nil:
		return r.life, nil
	case own != nil && len(own.open) >= q.each.streams():
		return nil, errkind.Busy.Errorf("you have %d streams open, which is the most", len(own.open))
	case r.Caller.Role != Operator && q.allStreams >= q.each.AllStreams():
		return nil, errkind.Busy.Errorf("the service has %d streams open, and takes no more", q.allStreams)
	case own == nil:
		own = &streams{open: map[*Request]bool{}}
		own.check = time.AfterFunc(tokenCheckInterval, func() { q.endRevoked(r.Caller, own) })
		q.streams[r.Caller] = own
	}
	r.freeSlot()
	r.life, r.end = context.WithCancelCause(context.Background())
	own.open[r] = true
	q.allStreams++
	return r.life, nil
}

// Hold counts bytes that a stream keeps in memory, until its end. A caller has too many streams for each to keep much.
func (r *Request) Hold(size int) error {
	q := r.quotas
	q.mu.Lock()
	defer q.mu.Unlock()
	own := q.streams[r.Caller]
	switch {
	case own == nil || !own.open[r]:
		return context.Canceled
	case own.held+size > MaxHeld:
		return errkind.Busy.Errorf("your streams may hold %d MiB of input and output, and have no room", MaxHeld>>20)
	}
	own.held += size
	r.held += size
	return nil
}

// endStream needs the lock.
func (r *Request) endStream() {
	own := r.quotas.streams[r.Caller]
	if own == nil || !own.open[r] {
		return
	}
	r.end(nil)
	delete(own.open, r)
	own.held -= r.held
	r.quotas.allStreams--
	if len(own.open) == 0 {
		own.check.Stop()
		delete(r.quotas.streams, r.Caller)
	}
}

// endRevoked reads a caller's token once for all of its streams.
func (q *Quotas) endRevoked(caller Caller, own *streams) {
	// One that begins after the reading may have a newer token than that found.
	q.mu.Lock()
	earlier := slices.Collect(maps.Keys(own.open))
	q.mu.Unlock()
	version := q.versionOf(caller)
	for _, r := range earlier {
		if version == "" || r.version != version {
			r.end(errRevoked)
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(own.open) > 0 {
		own.check.Reset(tokenCheckInterval)
	}
}

func (q *Quotas) versionOf(caller Caller) string {
	if q.Tokens == nil {
		return "the only one"
	}
	return q.Tokens.Version(caller)
}
