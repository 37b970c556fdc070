package spool

import (
	"context"
	"hardened/internal/heap"
	"sync"
)

// reserved is the whole process's, as its memory is.
var reserved = make(chan struct{}, 1)

// Reserve lets one large message at a time be decoded or encoded, which takes several times its size in memory.
// Until it releases that, the holder must wait for no caller and no program. A second release does nothing.
func Reserve(ctx context.Context, size int64) (release func(), err error) {
	if size <= Small {
		return func() {}, nil
	}
	select {
	case reserved <- struct{}{}:
		relax := heap.Tighten(size)
		return sync.OnceFunc(func() {
			relax()
			<-reserved
		}), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
