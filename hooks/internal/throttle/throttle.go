// Package throttle keeps the CPU time that the monitor spends on one container within that container's own limit.
package throttle

import (
	"hardened/hooks/internal/proc"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// These add what cannot be timed on the thread that works: waking it, collecting its garbage, and the keeper.
	wakingCost = 40 * time.Microsecond
	costFactor = 2
	// burst is for how long unused time is saved up.
	burst = 250 * time.Millisecond
	// shortestWait is there because waking costs too.
	shortestWait = 20 * time.Millisecond
)

// Throttle is one container's account of CPU time.
type Throttle struct {
	milliCPUs atomic.Int64
	stopped   chan struct{}

	mu sync.Mutex
	// paidAt is when the limit will have covered all the work so far.
	paidAt time.Duration
}

// New returns a throttle with a limit.
func New(milliCPUs int64) *Throttle {
	t := &Throttle{stopped: make(chan struct{})}
	t.SetLimit(milliCPUs)
	return t
}

// SetLimit holds for later work.
func (t *Throttle) SetLimit(milliCPUs int64) { t.milliCPUs.Store(milliCPUs) }

// Stop ends every wait, for a container that has ended.
func (t *Throttle) Stop() { close(t.stopped) }

// Run is for work that the container waits for. It is put off while the container is over its limit.
func (t *Throttle) Run(work func()) {
	t.mu.Lock()
	debt := t.paidAt - proc.Now()
	t.mu.Unlock()
	if debt > 0 {
		select {
		case <-t.stopped:
		case <-time.After(debt + shortestWait):
		}
	}
	t.Charge(work)
}

// Charge does the work at once, and returns how long the limit takes to cover it. Only CPU time counts, so that no
// container pays for a busy node or a slow disk.
func (t *Throttle) Charge(work func()) time.Duration {
	runtime.LockOSThread()
	before := proc.ThreadTime()
	work()
	cost := proc.ThreadTime() - before
	runtime.UnlockOSThread()
	price := (wakingCost + costFactor*cost) * 1000 / time.Duration(max(t.milliCPUs.Load(), 1))

	t.mu.Lock()
	defer t.mu.Unlock()
	t.paidAt = max(t.paidAt, proc.Now()-burst) + price
	return price
}
