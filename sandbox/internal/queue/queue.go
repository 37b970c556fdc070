// Package queue bounds how many runs are under way and how many wait. The bounds may change at any time.
package queue

import (
	"context"
	"hardened/sandbox/internal/errkind"
	"slices"
	"sync"
)

// Queue serves in the order of arrival. The zero value is ready.
type Queue struct {
	mu            sync.Mutex
	most, running int
	waiting       []chan struct{}
}

// Enter returns once the caller may run. Unless it fails, the caller must leave.
func (q *Queue) Enter(ctx context.Context, mostRunning, mostWaiting int) error {
	admitted := make(chan struct{})
	q.mu.Lock()
	q.most = mostRunning
	q.waiting = append(q.waiting, admitted)
	q.admit()
	if len(q.waiting) > mostWaiting {
		defer q.mu.Unlock()
		q.withdraw(admitted)
		return errkind.Busy.Errorf(
			"%d runs are under way and %d are waiting; try again later", mostRunning, mostWaiting)
	}
	q.mu.Unlock()
	select {
	case <-admitted:
		return nil
	case <-ctx.Done():
		q.mu.Lock()
		defer q.mu.Unlock()
		q.withdraw(admitted)
		return context.Cause(ctx)
	}
}

// Leave gives the turn to the next.
func (q *Queue) Leave() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running--
	q.admit()
}

func (q *Queue) admit() {
	for ; q.running < q.most && len(q.waiting) > 0; q.waiting = q.waiting[1:] {
		q.running++
		close(q.waiting[0])
	}
}

// withdraw passes the turn on if it has come meanwhile.
func (q *Queue) withdraw(admitted chan struct{}) {
	if at := slices.Index(q.waiting, admitted); at >= 0 {
		q.waiting = slices.Delete(q.waiting, at, at+1)
		return
	}
	q.running--
	q.admit()
}
