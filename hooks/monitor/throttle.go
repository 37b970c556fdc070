package monitor

import (
	"hardened/hooks/internal/proc"
	"hardened/hooks/internal/relay"
	"runtime"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
)

const (
	// These add what cannot be timed on the thread that works: waking it, collecting its garbage, and the keeper.
	wakingCost = 40 * time.Microsecond
	costFactor = 2
	// throttleBurst is for how long unused time is saved up, and throttleSlice the shortest wait, since waking costs too.
	throttleBurst = 250 * time.Millisecond
	throttleSlice = 20 * time.Millisecond
)

// throttle keeps the CPU time that the monitor spends on one container within that container's own cap.
type throttle struct {
	stopped chan struct{}

	mu        sync.Mutex
	milliCPUs int64
	// paidAt is when the cap will have covered all the work so far.
	paidAt time.Duration
}

func newThrottle(milliCPUs int64) *throttle {
	return &throttle{stopped: make(chan struct{}), milliCPUs: milliCPUs}
}

func (t *throttle) setCap(milliCPUs int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.milliCPUs = milliCPUs
}

// stop ends every wait, for a container that has ended.
func (t *throttle) stop() { close(t.stopped) }

// run is for work that the container waits for. It is put off while the container is over its cap.
func (t *throttle) run(work func()) {
	t.mu.Lock()
	debt := t.paidAt - now()
	t.mu.Unlock()
	if debt > 0 {
		select {
		case <-t.stopped:
		case <-time.After(debt + throttleSlice):
		}
	}
	t.charge(work)
}

// charge does the work at once, and returns how long the cap takes to cover it. Only CPU time counts, so that no
// container pays for a busy node or a slow disk.
func (t *throttle) charge(work func()) time.Duration {
	runtime.LockOSThread()
	before := proc.ThreadTime()
	work()
	cost := proc.ThreadTime() - before
	runtime.UnlockOSThread()

	t.mu.Lock()
	defer t.mu.Unlock()
	price := (wakingCost + costFactor*cost) * 1000 / time.Duration(max(t.milliCPUs, 1))
	t.paidAt = max(t.paidAt, now()-throttleBurst) + price
	return price
}

// followCPUCap holds the monitor and the relay to the container's cap as it is now. The caller holds the lock.
func (c *container) followCPUCap() {
	milliCPUs := c.state.Limits.MilliCPUs
	c.throttle.setCap(milliCPUs)
	if c.relay == nil {
		return
	}
	if err := relay.CapCPU(c.token, milliCPUs); err != nil {
		logrus.Warnf("the relay of %s keeps its cap on CPU: %v", c.state.Container.ID, err)
	}
}
