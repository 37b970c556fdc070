package monitor

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/hooks/internal/gate"
	"hardened/hooks/internal/gateapi"
	"hardened/hooks/internal/gatehouse"
	"hardened/hooks/internal/trust"
	"hardened/hooks/record"
	"hardened/internal/monitorapi"
	"hardened/policy"
	"os"
	"slices"
)

// Init returns at once, unless this process is a gate or another of the helpers that the monitor
// starts from its own program. A program that calls [Run] must call Init first thing.
func Init() {
	if len(os.Args) < 2 {
		return
	}
	helper := map[string]func() error{gateapi.Command: gate.Run, trust.Command: trust.Run}[os.Args[1]]
	if helper == nil {
		return
	}
	_ = os.WriteFile("/proc/self/comm", []byte("hardened-"+os.Args[1]), 0)
	if err := helper(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (c *container) buildGatehouse(egress policy.Egress) (err error) {
	c.gatehouse, err = gatehouse.New(gatehouse.Container{
		ID: c.story.Container.ID, Token: c.token, InitPID: c.init.PID, Egress: egress,
		Programs: c.monitor.programs, Attachment: c.attachment, Members: c.cgroup.Members,
		Refused: func(refusal gateapi.Refusal) { c.ifLive(func() { c.note(c.story.GateRefusal(refusal)...) }) },
		Note:    func(text string) { c.note(record.Entry{Event: record.EventEgress, Note: text}) },
	})
	if err == nil {
		c.story.HostsAt = c.gatehouse.HostsAt
	}
	return err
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
	if profile := c.story.Profile; profile.Network.Mode != policy.NetworkAllowlist {
		return nil, errors.New(profile.NameHint("", 0))
	}
	if change.IsRevoke {
		if err = c.gatehouse.Revoke(destinations, len(destinations) > 1); err == nil {
			c.note(record.Entry{Event: record.EventEgress, Note: "the operator revoked " + change.Destination})
		}
	} else {
		note := "the operator allowed " + change.Destination
		if change.For > 0 {
			note += " for " + change.For.String()
		}
		// Nothing is granted that is not on record.
		if err = m.audit.Append(record.Entry{Event: record.EventEgress, Container: &c.story.Container, Note: note}); err == nil {
			err = c.gatehouse.Allow(destinations, change.For)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", change.Destination, err)
	}
	return []record.Report{record.NewReport(c.story.Container, record.Running, "")}, nil
}

// only finds the best match for a query. Of a pod's containers, the one without a name only holds its namespaces.
func (m *monitor) only(query string) (*container, error) {
	var (
		found []*container
		best  = monitorapi.ByPrefix
	)
	for _, c := range m.containers() {
		switch match := monitorapi.Matches(c.story.Container, query); {
		case query == "", match == monitorapi.ByPod && c.story.Container.Name == "":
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
			names = append(names, cmp.Or(c.story.Container.Name, c.story.Container.ID))
		}
		slices.Sort(names)
		return nil, fmt.Errorf("%.100q means %d containers, such as %s and %s; give an id, or namespace/pod/container", query, len(found), names[0], names[1])
	}
	return found[0], nil
}
