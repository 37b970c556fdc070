package monitor

import (
	"errors"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/relay"
	"hardened/internal/node/monitorapi"
	"math"
	"runtime"
	"time"
)

// keepBudgets looks at a container's counters whenever a budget could have run out, and at least once a second.
func (c *container) keepBudgets() {
	timer := time.NewTimer(time.Second)
	defer timer.Stop()
	var (
		due       = now() + time.Second
		cpu, cost time.Duration
		isIdle    bool
		// Summing writes costs more with each thread. It gets half of the cap, which no flood of calls can take.
		writesDue time.Duration
	)
	for {
		select {
		case <-c.ended:
			return
		case <-c.wake:
		case <-timer.C:
			before, cpuBefore := now(), cpu
			if c.budgets.DiskWrite > 0 {
				cpu = c.counters.CPU()
			}
			isIdle = cpu == cpuBefore // and so has written nothing
			if isIdle || before < writesDue {
				cpu = cpuBefore
				c.measure(false)
			} else {
				writesDue = before + 2*c.throttle.charge(func() { c.measure(true) })
			}
			due, cost = math.MaxInt64, now()-before
		}
		c.apply(func() {
			// A container with many threads, near its disk budget, must not have the monitor to itself.
			wait := max(c.state.NextLook(now(), runtime.NumCPU(), isIdle), min(4*cost, 25*time.Millisecond))
			due = min(due, now()+min(wait, c.endLateCommands()))
			timer.Reset(due - now())
		})
	}
}

// lookAgain has keepBudgets work out whether it must look sooner. No look is ever put off.
func (c *container) lookAgain() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// measure reads the counters without the lock, since a thread's may have to wait for its exec.
func (c *container) measure(withWrites bool) {
	var (
		m         assess.Measurement
		threshold int64
	)
	if !c.locked(func() {
		m.BytesWritten = c.observe().BytesWritten
		threshold = c.state.Limits.Memory / 100 * int64(c.state.Profile.Detection.MemoryPercent)
	}) {
		return
	}
	if withWrites {
		m.BytesWritten += c.counters.WrittenByLiving()
	}
	if c.relay != nil {
		m.Output = c.relay.Printed()
	}
	m.WorkingSet, m.MemoryPeak, m.RefusedTasks, m.CPU = c.counters.WorkingSet(threshold), c.counters.MemoryPeak(), c.counters.RefusedTasks(), c.counters.CPU()
	c.apply(func() { c.state.Measure(now(), m) })
}

func (c *container) startRelay() (err error) {
	if c.relay, err = relay.Start(c.forRelay()); err == nil {
		c.saved.Put("relay", nil, keeper.FDs(c.relay.Files()...)...)
	}
	return err
}

func (c *container) forRelay() relay.Container {
	return relay.Container{
		ID: c.state.Container.ID, Token: c.token, Budget: c.budgets.Output, Output: c.task.Output,
		Overran: func() { c.measure(false) },
		Failed: func(err error) {
			if c.monitor.find(c.token) == c {
				c.apply(func() {
					c.state.Lose("the relay of its output ended (" + err.Error() + "), and it cannot run without one")
				})
			}
		},
	}
}

func (c *container) relayOutput(request monitorapi.Request) error {
	for _, stream := range monitorapi.OutputFiles {
		from, to := request.Files[stream.From], request.Files[stream.To]
		if c.relay == nil || from == nil || to == nil {
			return errors.New("an incomplete relay")
		}
		if err := c.relay.Carry(from, to); err != nil {
			return err
		}
	}
	// Our copy of the pipe would keep the relay from seeing its end, and a last word must be neither counted nor cut.
	if request.IsFirst {
		c.locked(func() { c.init.SpeakTo(request.Files.Take(monitorapi.OutputFiles[1].To)); c.keepInit() })
	}
	return nil
}
