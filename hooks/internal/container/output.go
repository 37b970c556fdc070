package container

import (
	"errors"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/relay"
	"hardened/internal/node/monitorapi"

	"github.com/sirupsen/logrus"
)

func (c *Container) startRelay() (err error) {
	config := relay.Container{
		ID: c.who.ID, Token: c.token, Budget: c.state.Limits().Output, Output: c.spec.Task.Output,
		Overran: func() {
			if c.isBuilt() {
				c.measure(false)
			}
		},
		Failed: func(err error) {
			if c.isBuilt() {
				c.state.Decide(func(state *assess.State) {
					state.Lose("the relay of its output ended (" + err.Error() + "), and it cannot run without one")
				})
			}
		},
	}
	if fds, ok := c.saved.Take("relay", nil); ok {
		c.relay, err = relay.Adopt(config, fds)
		return err
	}
	c.relay, err = relay.Start(config)
	if err == nil {
		c.saved.Put("relay", nil, keeper.FDs(c.relay.Files()...)...)
		c.limitRelay()
	}
	return err
}

// limitRelay holds the relay to the container's limit on CPU as it is now.
func (c *Container) limitRelay() {
	if err := relay.LimitCPU(c.token, c.state.Limits().MilliCPUs); err != nil {
		logrus.Warnf("the relay of %s keeps its limit on CPU: %v", c.who.ID, err)
	}
}

// Relay passes a process's output through the relay.
func (c *Container) Relay(request monitorapi.Request) error {
	for _, stream := range monitorapi.OutputFiles {
		from, to := request.Files[stream.From], request.Files[stream.To]
		if c.relay == nil || from == nil || to == nil {
			return errors.New("an incomplete relay")
		}
		if err := c.relay.Carry(from, to); err != nil {
			return err
		}
	}
	// Our copy of the pipe would keep the relay from seeing its end, and a kill notice must be neither counted nor cut.
	setStderr := func() { c.init.SetStderr(request.Files.Take(monitorapi.OutputFiles[1].To)) }
	if request.IsFirst && c.withHost(setStderr) {
		c.saveInit()
	}
	return nil
}
