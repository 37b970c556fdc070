// Package queue bounds how many runs are under way and how many wait. The bounds may change at any time.
package queue

import (
	"cmp"
	"context"
	"hardened/sandbox/internal/errkind"
	"slices"
	"sync"
)

// Queue takes callers in turn, and each caller's runs in the order of their arrival. The zero value is ready.
type Queue struct {
	mu            sync.Mutex
	most, running int
	waiting       []*waiter
	// shares has the callers that have a run under way or waiting.
	shares map[string]*share
	turns  uint64
}

// share is what one caller has of the queue.
type share struct {
	running, waiting int
	// turn is when it joined, or last began or ended a run. The lowest comes first.
	turn uint64
}

type waiter struct {
	*share
	caller string
	// answer gets nil when it may run.
	answer chan error
}

// Enter returns once the caller may run. Unless it fails, the caller must leave.
// A full queue turns away the newest run of whoever has the most, which may be one that is waiting already.
func (q *Queue) Enter(ctx context.Context, caller string, mostRunning, mostWaiting int) error {
	q.mu.Lock()
	q.most = mostRunning
	w := q.join(caller)
	q.admit()
	if len(q.waiting) > mostWaiting {
		refused := q.newestOfLargest()
		q.remove(refused)
		refused.answer <- errkind.Busy.Errorf(
			"%d runs are under way and %d are waiting; try again later", mostRunning, mostWaiting)
	}
	q.mu.Unlock()
	select {
	case err := <-w.answer:
		return err
	case <-ctx.Done():
		q.withdraw(w)
		return context.Cause(ctx)
	}
}

// Leave gives the turn to the next.
func (q *Queue) Leave(caller string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.leave(caller)
}

func (q *Queue) join(caller string) *waiter {
	if q.shares == nil {
		q.shares = map[string]*share{}
	}
	if q.shares[caller] == nil {
		q.shares[caller] = &share{turn: q.nextTurn()}
	}
	w := &waiter{q.shares[caller], caller, make(chan error, 1)}
	w.waiting++
	q.waiting = append(q.waiting, w)
	return w
}

func (q *Queue) nextTurn() uint64 {
	q.turns++
	return q.turns
}

func (q *Queue) admit() {
	for q.running < q.most && len(q.waiting) > 0 {
		next := slices.MinFunc(q.waiting, func(a, b *waiter) int {
			return cmp.Or(cmp.Compare(a.running, b.running), cmp.Compare(a.turn, b.turn))
		})
		q.running++
		next.running++
		next.turn = q.nextTurn()
		q.remove(next)
		next.answer <- nil
	}
}

func (q *Queue) newestOfLargest() *waiter {
	largest := q.waiting[0]
	for _, w := range q.waiting {
		if w.running+w.waiting >= largest.running+largest.waiting {
			largest = w
		}
	}
	return largest
}

func (q *Queue) remove(w *waiter) {
	q.waiting = slices.DeleteFunc(q.waiting, func(other *waiter) bool { return other == w })
	w.waiting--
	q.forgetIfIdle(w.caller)
}

func (q *Queue) leave(caller string) {
	q.running--
	q.shares[caller].running--
	q.shares[caller].turn = q.nextTurn()
	q.forgetIfIdle(caller)
	q.admit()
}

func (q *Queue) forgetIfIdle(caller string) {
	if s := q.shares[caller]; s.running+s.waiting == 0 {
		delete(q.shares, caller)
	}
}

// withdraw passes the turn on if it has come meanwhile.
func (q *Queue) withdraw(w *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.Contains(q.waiting, w) {
		q.remove(w)
	} else if <-w.answer == nil {
		q.leave(w.caller)
	}
}
