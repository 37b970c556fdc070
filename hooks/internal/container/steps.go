package container

import (
	"cmp"
	"hardened/hooks/internal/assess"
	"hardened/internal/node/monitorapi"
)

// Start opens the container's gates, and starts the clock of its budgets.
func (c *Container) Start(request monitorapi.Request) error {
	for _, controller := range c.egress {
		if err := controller.Open(); err != nil {
			return err
		}
	}
	defer c.lookAgain()
	setupCPU := c.host.CPU()
	// One that was prepared ahead learns its owner only now, in time for this step's entry.
	own := func(state *assess.State) error {
		state.Container.Owner = cmp.Or(state.Container.Owner, request.Container.Owner)
		return nil
	}
	return c.state.Step(request, own, func(state *assess.State) {
		state.Start(c.host.Now(), setupCPU)
		if request.Origin != nil {
			state.Profile = new(*state.Profile) // others read the first one without the lock
			state.Profile.Origin = *request.Origin
		}
	})
}

// Change takes in a pause, a resume or an update.
func (c *Container) Change(request monitorapi.Request) error {
	defer c.lookAgain()
	err := c.state.Step(request, nil, func(state *assess.State) {
		switch {
		case request.Operation == monitorapi.Pause:
			state.Pause(c.host.Now())
		case request.Operation == monitorapi.Resume:
			state.Resume(c.host.Now())
		case request.Limits != nil:
			state.Limits = *request.Limits
		}
	})
	if err == nil && request.Limits != nil && c.relay != nil {
		c.limitRelay()
	}
	if err == nil && request.Limits != nil {
		c.withHost(func() { err = c.host.LimitUpload(request.Limits.Upload) })
	}
	return err
}

// Exec admits a command, and answers with the rulesets that it must take on.
func (c *Container) Exec(request monitorapi.Request) (response monitorapi.Response, err error) {
	c.state.Throttle.Run(func() { err = c.execs.Admit(request) })
	return monitorapi.Response{Files: c.rulesets}, err
}

// Launch admits the launcher's next command as an exec, and relays its output.
func (c *Container) Launch(request monitorapi.Request) (response monitorapi.Response, err error) {
	request.Operation = monitorapi.Exec
	c.state.Throttle.Run(func() {
		err = c.execs.Admit(request)
		if err == nil && c.relay != nil {
			err = c.Relay(request)
		}
		if err == nil {
			c.execs.Launch(request)
		}
	})
	return monitorapi.Response{Files: c.rulesets}, err
}

// Withdraw takes back the ticket of an exec that did not start.
func (c *Container) Withdraw(request monitorapi.Request) error {
	c.execs.Withdraw(request.Ticket)
	return nil
}
