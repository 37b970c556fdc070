package live

import (
	"hardened/hooks/internal/throttle"
	"slices"
	"sync"
)

// queue runs jobs one at a time, in order. It has a goroutine only while it has jobs.
type queue struct {
	// throttle is charged with the work.
	throttle *throttle.Throttle

	mu sync.Mutex
	// jobs begins with the one that is running.
	jobs []*job
}

type job struct {
	name string
	work func()
	done chan struct{}
}

// add never waits. Work with a name takes the place of work of that name that has not begun.
func (q *queue) add(name string, work func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, waiting := range q.jobs {
		if i > 0 && name != "" && waiting.name == name {
			waiting.work = work
			return
		}
	}
	q.jobs = append(q.jobs, &job{name, work, make(chan struct{})})
	if len(q.jobs) == 1 {
		go q.run(q.jobs[0])
	}
}

func (q *queue) run(next *job) {
	for ; next != nil; next = q.finishFirst() {
		q.throttle.Charge(next.work)
	}
}

// finishFirst returns the next job, or nil.
func (q *queue) finishFirst() *job {
	q.mu.Lock()
	defer q.mu.Unlock()
	close(q.jobs[0].done)
	q.jobs = slices.Delete(q.jobs, 0, 1)
	if len(q.jobs) == 0 {
		return nil
	}
	return q.jobs[0]
}

func (q *queue) len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.jobs)
}

// flushed is closed once the jobs that have been added so far are done.
func (q *queue) flushed() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.jobs) > 0 {
		return q.jobs[len(q.jobs)-1].done
	}
	done := make(chan struct{})
	close(done)
	return done
}
