package container

import (
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"net/netip"
	"slices"
	"strings"
)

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
	switch {
	case request.Operation == monitorapi.DenyEgress:
		err = c.deny(change)
	case change.IsRevoke:
		err = c.revoke(change, destinations)
	default:
		err = c.allow(change, destinations)
	}
	if err != nil {
		return response, fmt.Errorf("%s: %w", change.Destination, err)
	}
	obstacle := c.obstacleTo(destinations)
	response.Reports = []record.Report{record.NewReport(c.who, record.Running, obstacle)}
	return response, nil
}

// obstacleTo says what keeps the container from a host that is allowed, or returns "" if nothing does.
func (c *Container) obstacleTo(destinations []policy.Destination) string {
	for _, request := range c.egress[0].Waiting() {
		waiting, _ := policy.ParseDestinations(request.Destination)
		if len(destinations) > 1 && waiting[0].OnAnyPort() == destinations[0].OnAnyPort() {
			return "no port means 80 and 443, and it waits for " + request.Destination
		}
	}
	switch {
	case slices.ContainsFunc(destinations, c.isService):
		return "it is the sandbox service's own address, which nothing can allow"
	case c.spec.Task.IsOneProgram:
		return "require.one_program forbids it any internet socket; " + c.spec.Profile.OneProgramHint()
	case c.egress[0].LacksRoute(destinations[0]):
		return "its network has only a loopback; it needs a network, or network.mocks or network.proxy in its profile"
	}
	return ""
}

func (c *Container) isService(d policy.Destination) (isService bool) {
	if d.Addresses.IsSingleIP() && d.LastPort == 0 && !d.Addresses.Addr().IsLoopback() {
		isService, _ = c.egress[0].IsService(netip.AddrPortFrom(d.Addresses.Addr(), d.Port))
	}
	return isService
}

func (c *Container) allow(change *monitorapi.EgressChange, destinations []policy.Destination) error {
	note := noteOf(change, "allowed")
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
	return c.narrowScopes(noteOf(change, "revoked"))
}

func (c *Container) deny(change *monitorapi.EgressChange) error {
	destination, err := policy.ParseDenied(change.Destination)
	if err == nil {
		err = c.egress[0].Deny(destination)
	}
	if err != nil {
		return err
	}
	return c.narrowScopes(noteOf(change, "denied"))
}

func noteOf(change *monitorapi.EgressChange, verb string) string {
	return fmt.Sprint(strings.TrimSpace("the operator "+change.Operator), " ", verb, " ", change.Destination)
}

// narrowScopes follows the operator's taking of something from the container, and records that.
func (c *Container) narrowScopes(note string) (err error) {
	for _, scope := range c.egress[1:] {
		err = errors.Join(err, scope.NarrowTo(c.egress[0]))
	}
	c.state.Record(record.Entry{Event: record.EventEgress, Note: note})
	return err
}
