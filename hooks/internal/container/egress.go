package container

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/egress"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
)

// egressBuilder may return a controller with its error, which must then be closed too.
type egressBuilder func(egress.Container) (*egress.Controller, error)

// buildEgress puts the rules of the container and of its scopes in force. A tool scope with hosts of its own has
// a cgroup, rules and a gate of its own.
func (c *Container) buildEgress(build egressBuilder, memory int64) error {
	add := func(scope string, rules policy.Egress, cgroup *proc.Cgroup, attachment *bpf.Attachment) error {
		config := c.egressConfig(scope)
		config.Egress, config.Members, config.Attachment, config.Memory = rules, cgroup.Members, attachment, memory
		controller, err := build(config)
		if controller != nil {
			c.egress = append(c.egress, controller)
			c.resources.Push(controller.Close)
		}
		return err
	}
	if err := add("", c.spec.Egress, c.cgroup, c.attachment); err != nil {
		return err
	}
	for _, tool := range c.spec.Task.Tools {
		if tool.Allow == nil {
			continue
		}
		cgroup, attachment, err := c.attachScope("tool-" + tool.Name)
		if cgroup != nil {
			c.scopes[tool.Name] = cgroup
			c.resources.Push(cgroup.Close)
		}
		if err != nil {
			return err
		}
		c.resources.Push(attachment.Forget)
		if err := add(tool.Name, tool.Narrow(c.spec.Egress), cgroup, attachment); err != nil {
			return err
		}
	}
	return nil
}

// attachScope makes a cgroup that lasts as long as the container's, or finds the one that the last monitor made.
func (c *Container) attachScope(name string) (*proc.Cgroup, *bpf.Attachment, error) {
	var saved proc.SavedCgroup
	if fds, ok := c.saved.Take(name, &saved); ok {
		return saved.Adopt(fds), c.attachment.AdoptScope(saved.ID), nil
	}
	cgroup, err := c.cgroup.MakeChild(name)
	if err != nil {
		return nil, nil, err
	}
	c.saved.Put(name, cgroup.Saved(), keeper.FDs(cgroup.Files()...)...)
	attachment, err := c.attachment.AttachScope(cgroup.Dir, cgroup.ID, c.spec.Egress)
	return cgroup, attachment, err
}

func (c *Container) egressConfig(scope string) egress.Container {
	config := egress.Container{
		ID: c.who.ID, Token: c.token, InitPID: c.init.PID, Saved: c.saved.Part("egress " + scope),
		Programs: c.node.programs, Namespaces: c.node.namespaces,
		Throttle: func(work func()) {
			if c.isBuilt() {
				c.state.Throttle.Run(work)
			}
		},
		Refused: func(refusal gateapi.Refusal) {
			if c.isBuilt() {
				c.state.Apply(func(state *assess.State) { state.GateRefusal(c.host.Now(), scope, refusal) })
			}
		},
		Note: func(text string) {
			if c.isBuilt() {
				c.state.RecordRoutine(record.Entry{Event: record.EventEgress, Note: text})
			}
		},
	}
	if scope != "" {
		config.Token += "-tool-" + scope
		config.Parent = c.egress[0]
	}
	return config
}

// ChangeEgress acts on the one running container that a query names, and answers with its report.
func (n *Node) ChangeEgress(request monitorapi.Request) (response monitorapi.Response, err error) {
	change := request.EgressChange
	if change == nil {
		return response, errors.New("an incomplete change")
	}
	destinations, err := policy.ParseDestinations(change.Destination)
	if err != nil {
		return response, err
	}
	c, err := n.only(request.Query)
	if err != nil {
		return response, err
	}
	if profile := c.spec.Profile; profile.Network.Mode != policy.NetworkAllowlist {
		return response, errors.New(profile.NameHint("", 0))
	}
	defer c.state.Flush()
	if change.IsRevoke {
		err = c.revoke(change, destinations)
	} else {
		err = c.allow(change, destinations)
	}
	if err != nil {
		return response, fmt.Errorf("%s: %w", change.Destination, err)
	}
	response.Reports = []record.Report{record.NewReport(c.who, record.Running, c.obstacleTo(destinations[0]))}
	return response, nil
}

// obstacleTo says what keeps the container from a destination whatever is allowed, or returns "" if nothing does.
func (c *Container) obstacleTo(destination policy.Destination) string {
	switch {
	case c.spec.Task.IsOneProgram:
		return "require.one_program forbids it any internet socket; " + c.spec.Profile.OneProgramHint()
	case c.egress[0].LacksRoute(destination):
		return "its network has only a loopback; it needs a network, or network.mocks or network.proxy in its profile"
	}
	return ""
}

func (c *Container) allow(change *monitorapi.EgressChange, destinations []policy.Destination) error {
	note := "the operator allowed " + change.Destination
	if change.For > 0 {
		note += " for " + change.For.String()
	}
	// Nothing is granted that is not on record.
	return c.egress[0].Allow(destinations, change.For, func() error {
		return c.state.Append(record.Entry{Event: record.EventEgress, Note: note})
	})
}

func (c *Container) revoke(change *monitorapi.EgressChange, destinations []policy.Destination) error {
	err := c.egress[0].Revoke(destinations, len(destinations) > 1)
	if err != nil {
		return err
	}
	for _, scope := range c.egress[1:] {
		err = errors.Join(err, scope.NarrowTo(c.egress[0]))
	}
	c.state.Record(record.Entry{Event: record.EventEgress, Note: "the operator revoked " + change.Destination})
	return err
}
