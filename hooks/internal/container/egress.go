package container

import (
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/egress"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/node/enginenames"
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
		Programs: c.node.programs, Namespaces: c.node.namespaces, Node: c.node.addresses,
		IsPeer: func(host policy.Host) bool {
			return enginenames.Known(layout.RecordsDir).IsPeer(c.who.ID, string(host))
		},
		Passed: func(passage gateapi.Passage, isUnlisted bool) {
			if c.isBuilt() {
				c.observe()
				c.state.Decide(func(state *assess.State) {
					state.GatePassage(passage, isUnlisted)
					c.state.Save(state.Unsaved()...) // the gate says it only once
				})
			}
		},
		Asked: func(request record.Request) {
			if c.isBuilt() {
				c.state.Locked(func(*assess.State) {
					c.state.Record(record.Entry{Event: record.EventAsk, Request: &request})
				})
			}
		},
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
