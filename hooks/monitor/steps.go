package monitor

import (
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
)

// admit records a step, and then makes its change to the story. If it cannot, the runtime does not go ahead.
func (c *container) admit(request monitorapi.Request, change func()) error {
	err := errUnknown
	c.apply(func() {
		if !c.isKilled {
			if err = c.recordStep(request); err == nil {
				change()
			}
		}
	})
	c.lookAgain()
	return err
}

// recordStep needs the disk for a step that runs a program. The entry of any other may wait for it.
func (c *container) recordStep(request monitorapi.Request) error {
	log := c.monitor.audit
	entry := record.Entry{
		Event: record.Event(request.Operation), Container: &c.state.Container,
		Program: request.Program, Scope: request.Scope, Limits: request.Limits, Changes: request.Changes,
	}
	switch request.Operation {
	case monitorapi.Start:
		return log.Append(entry)
	case monitorapi.Exec:
		return c.routine.write(entry, log.Append)
	default:
		return c.routine.write(entry, log.Queue)
	}
}

func (c *container) start(request monitorapi.Request) error {
	if err := c.openEgress(); err != nil {
		return err
	}
	return c.admit(request, func() { c.state.Start(now(), c.counters.CPU()) })
}

func (c *container) change(request monitorapi.Request) error {
	return c.admit(request, func() {
		switch {
		case request.Operation == monitorapi.Pause:
			c.state.Pause(now())
		case request.Operation == monitorapi.Resume:
			c.state.Resume(now())
		case request.Limits != nil:
			c.state.Limits = *request.Limits
			c.followCPUCap()
		}
	})
}
