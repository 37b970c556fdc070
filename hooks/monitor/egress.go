package monitor

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/egress"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"slices"
)

// scope is a tool scope that has hosts of its own, and so a cgroup, rules and a gate of its own.
type scope struct {
	cgroup     *proc.Cgroup
	attachment *bpf.Attachment
	egress     *egress.Controller
}

// buildEgress puts the rules of the container and of its scopes in force. What it has built is for closeEgress, also if it fails.
func (c *container) buildEgress() (err error) {
	egress := c.rules
	if c.egress, err = c.newEgress("", egress, c.cgroup, c.attachment); err != nil {
		return err
	}
	c.state.HostsAt = c.egress.HostsAt
	for _, tool := range c.task.Tools {
		if tool.Allow == nil {
			continue
		}
		s := &scope{}
		if s.cgroup, err = c.childCgroup("tool-" + tool.Name); err != nil {
			return err
		}
		c.scopes[tool.Name] = s
		if c.isAdopted {
			s.attachment = c.attachment.AdoptScope(s.cgroup.ID)
		} else if s.attachment, err = c.attachment.AttachScope(s.cgroup.Dir, s.cgroup.ID, egress); err != nil {
			return err
		}
		if s.egress, err = c.newEgress(tool.Name, tool.Narrow(egress), s.cgroup, s.attachment); err != nil {
			return err
		}
	}
	return nil
}

func (c *container) newEgress(scope string, rules policy.Egress, cgroup *proc.Cgroup, attachment *bpf.Attachment) (*egress.Controller, error) {
	name := c.token
	if scope != "" {
		name += "-tool-" + scope
	}
	build := egress.New
	if c.isAdopted {
		build = c.adoptGatehouse
	}
	return build(egress.Container{
		ID: c.state.Container.ID, Token: name, InitPID: c.init.PID, Egress: rules, Parent: c.egress,
		Programs: c.monitor.programs, Namespaces: c.monitor.namespaces,
		Attachment: attachment, Members: cgroup.Members, Saved: c.saved.Part("egress " + scope),
		Memory: c.state.Limits.Memory, Throttle: c.throttle.run,
		Refused: func(refusal gateapi.Refusal) { c.apply(func() { c.state.GateRefusal(now(), scope, refusal) }) },
		Note:    func(text string) { c.noteRoutine(record.Entry{Event: record.EventEgress, Note: text}) },
	})
}

func (c *container) openEgress() error {
	err := c.egress.Open()
	for _, s := range c.scopes {
		if err == nil {
			err = s.egress.Open()
		}
	}
	return err
}

func (c *container) closeEgress() {
	for _, s := range c.scopes {
		if s.egress != nil {
			s.egress.Close()
		}
		if s.attachment != nil {
			s.attachment.Forget()
		}
		s.cgroup.Close()
	}
	if c.egress != nil {
		c.egress.Close()
	}
}

// changeEgress acts on the one running container that a query names, and returns its report.
func (m *monitor) changeEgress(query string, change *monitorapi.EgressChange) ([]record.Report, error) {
	if change == nil {
		return nil, errors.New("an incomplete change")
	}
	destinations, err := policy.ParseDestinations(change.Destination)
	if err != nil {
		return nil, err
	}
	c, err := m.only(query)
	if err != nil {
		return nil, err
	}
	if profile := c.state.Profile; profile.Network.Mode != policy.NetworkAllowlist {
		return nil, errors.New(profile.NameHint("", 0))
	}
	if change.IsRevoke {
		if err = c.egress.Revoke(destinations, len(destinations) > 1); err == nil {
			for _, s := range c.scopes {
				err = errors.Join(err, s.egress.NarrowTo(c.egress))
			}
			c.record(record.Entry{Event: record.EventEgress, Note: "the operator revoked " + change.Destination})
		}
	} else {
		note := "the operator allowed " + change.Destination
		if change.For > 0 {
			note += " for " + change.For.String()
		}
		// Nothing is granted that is not on record.
		err = c.egress.Allow(destinations, change.For, func() error {
			return m.audit.Append(record.Entry{Event: record.EventEgress, Container: &c.state.Container, Note: note})
		})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", change.Destination, err)
	}
	return []record.Report{record.NewReport(c.state.Container, record.Running, c.obstacleTo(destinations[0]))}, nil
}

// obstacleTo says what keeps the container from a destination whatever is allowed, or returns "" if nothing does.
func (c *container) obstacleTo(destination policy.Destination) string {
	switch {
	case c.task.IsOneProgram:
		return "require.one_program forbids it any internet socket; " + c.state.Profile.OneProgramHint()
	case c.egress.LacksRoute(destination):
		return "its network has only a loopback; it needs a network, or network.mocks or network.proxy in its profile"
	}
	return ""
}

// only finds the best match for a query. Of a pod's containers, the one without a name only holds its namespaces.
func (m *monitor) only(query string) (*container, error) {
	var (
		found []*container
		best  = monitorapi.ByPrefix
	)
	for _, c := range m.containers() {
		switch match := monitorapi.Matches(c.state.Container, query); {
		case query == "", match == monitorapi.ByPod && c.state.Container.Name == "":
		case match > best:
			found, best = []*container{c}, match
		case match == best:
			found = append(found, c)
		}
	}
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("no running container is called %.100q", query)
	case len(found) > 1:
		var names []string
		for _, c := range found {
			names = append(names, cmp.Or(c.state.Container.Name, c.state.Container.ID))
		}
		slices.Sort(names)
		return nil, fmt.Errorf("%.100q means %d containers, such as %s and %s; give an id, or namespace/pod/container", query, len(found), names[0], names[1])
	}
	return found[0], nil
}
