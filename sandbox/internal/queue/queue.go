// Package queue bounds how many jobs run at once and how many wait. The bounds may change at any time.
package queue

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// ErrFull means that there is no room to wait.
var ErrFull = errors.New("the queue is full")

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
	q.most, q.waiting = mostRunning, append(q.waiting, admitted)
	q.admit()
	isFull := len(q.waiting) > mostWaiting
	if isFull {
		q.withdraw(admitted)
	}
	q.mu.Unlock()
	if isFull {
		return ErrFull
	}
	select {
	case <-admitted:
		return nil
	case <-ctx.Done():
		q.mu.Lock()
		defer q.mu.Unlock()
		q.withdraw(admitted)
		return ctx.Err()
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
