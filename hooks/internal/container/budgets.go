package container

import (
	"hardened/hooks/internal/assess"
	"math"
	"runtime"
	"time"
)

// enforceBudgets reads the counters whenever a budget could have run out, and at least once a second.
// Nothing here waits for the audit log.
func (c *Container) enforceBudgets() {
	timer := time.NewTimer(time.Second)
	defer timer.Stop()
	var (
		due       = c.host.Now() + time.Second
		cpu, cost time.Duration
		isIdle    bool
		// Summing writes costs more with each thread. It gets half of the CPU limit, which no flood of calls can take.
		writesDue time.Duration
	)
	for {
		select {
		case <-c.ended:
			return
		case <-c.wake:
		case <-timer.C:
			began := c.host.Now()
			cpuNow := cpu
			if c.state.Limits().DiskWrite > 0 {
				cpuNow = c.host.CPU()
			}
			isIdle = cpuNow == cpu // and so has written nothing
			if isIdle || began < writesDue {
				c.measure(false)
			} else {
				cpu = cpuNow
				writesDue = began + 2*c.state.Throttle.Charge(func() { c.measure(true) })
			}
			due = math.MaxInt64
			cost = c.host.Now() - began
		}
		untilLate := c.execs.KillLate()
		c.state.Decide(func(state *assess.State) {
			now := c.host.Now()
			// A container with many threads, near its disk budget, must not have the monitor to itself.
			wait := max(state.NextLook(now, runtime.NumCPU(), isIdle), min(4*cost, 25*time.Millisecond))
			due = min(due, now+min(wait, untilLate))
			timer.Reset(due - now)
		})
	}
}

// lookAgain has enforceBudgets work out whether it must look sooner. No look is ever put off.
func (c *Container) lookAgain() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// measure reads the counters outside withHost, since a thread's may have to wait for its exec. None of them falls,
// so their order does not matter.
func (c *Container) measure(withWrites bool) {
	seen, isLive := c.observe()
	if !isLive {
		return
	}
	m := assess.Measurement{BytesWritten: seen.BytesWritten}
	if withWrites {
		m.BytesWritten += c.host.WrittenByLiving()
	}
	if c.relay != nil {
		m.Totals.OutputBytes = c.relay.Printed()
	}
	m.WorkingSet = c.host.WorkingSet(c.state.Limits().Memory / 100 * int64(c.spec.Profile.Detection.MemoryPercent))
	m.MemoryPeak = c.host.MemoryPeak()
	m.RefusedTasks = c.host.RefusedTasks()
	m.CPU = c.host.CPU()
	c.state.Decide(func(state *assess.State) { state.Measure(c.host.Now(), m) })
}
