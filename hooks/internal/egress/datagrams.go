package egress

import (
	"errors"
	"hardened/policy"
	"math"
	"net/netip"
	"slices"
)

// routeDatagrams opens UDP for a name that the gate has resolved. The caller holds c.applying.
func (c *Controller) routeDatagrams(host policy.Host, synthetic netip.Addr, resolved []netip.Addr) error {
	var server netip.Addr
	if i := slices.IndexFunc(resolved, func(a netip.Addr) bool { return a.Is4() == synthetic.Is4() }); i >= 0 {
		server = resolved[i]
	}
	return c.container.Attachment.RouteDatagrams(synthetic, server, c.datagramPorts([]policy.Host{host}, server))
}

// renewDatagramRoutes follows a change of the rules. The caller holds c.applying.
func (c *Controller) renewDatagramRoutes() (err error) {
	route := func(known, server netip.Addr, hosts []policy.Host) {
		err = errors.Join(err, c.container.Attachment.RouteDatagrams(known, server, c.datagramPorts(hosts, server)))
	}
	for known, server := range c.container.Attachment.DatagramRoutes() {
		if isSynthetic(known) {
			route(known, server, c.HostsAt(known))
		}
	}
	// No gate checks the addresses in the hosts file.
	egress := c.Egress()
	for address, hosts := range c.names.HostsAt {
		route(address, address, slices.DeleteFunc(slices.Clone(hosts), func(host policy.Host) bool {
			if !address.IsGlobalUnicast() || !egress.Resolves(host) {
				return true
			}
			node, _ := ownAddresses()
			return !egress.MayLeadTo(host, address, node)
		}))
	}
	return err
}

// datagramPorts lists the ports on which UDP passes to a real address, for any of the names that lead there.
func (c *Controller) datagramPorts(hosts []policy.Host, server netip.Addr) (ports []policy.Destination) {
	egress := c.Egress()
	// The answer can change only at the edge of some entry's ports.
	edges := []int{1, math.MaxUint16 + 1}
	for _, port := range policy.WebPorts() {
		edges = append(edges, int(port), int(port)+1)
	}
	for _, d := range slices.Concat(egress.Allow, egress.Deny, egress.Inspected()) {
		if d.Addresses.Contains(server) || slices.ContainsFunc(c.formsOf(hosts), d.Name.Matches) {
			first, last := d.Ports()
			edges = append(edges, int(first), int(last)+1)
		}
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	wasOpen := false
	for i, first := range edges[:len(edges)-1] {
		peer, last := netip.AddrPortFrom(server, uint16(first)), uint16(edges[i+1]-1)
		isOpen := slices.ContainsFunc(hosts, func(host policy.Host) bool { return c.passesDatagrams(host, peer) })
		switch {
		case isOpen && wasOpen:
			ports[len(ports)-1].LastPort = last
		case isOpen:
			ports = append(ports, policy.Destination{}.OnPorts(peer.Port(), last))
		}
		wasOpen = isOpen
	}
	return ports
}

func (c *Controller) formsOf(hosts []policy.Host) (forms []policy.Host) {
	for _, host := range hosts {
		forms = append(forms, c.names.Forms(host)...)
	}
	return forms
}

// passesDatagrams is false where UDP would get round the gate's checks, as QUIC would.
func (c *Controller) passesDatagrams(host policy.Host, server netip.AddrPort) bool {
	egress, forms, port := c.Egress(), c.names.Forms(host), server.Port()
	action := egress.Decide(policy.Destination{Name: policy.Pattern(host), Port: port})
	switch {
	case c.isRouted(), !server.Addr().IsValid(), !action.Passes(), egress.Denies(policy.DestinationOf(server)):
		return false
	case action == policy.Record && !c.isOpenUnlisted(server.Addr()):
		return false
	case slices.ContainsFunc(forms, func(form policy.Host) bool { return egress.Inspects(form, port) }):
		return false
	}
	isNamesChecked := slices.Contains(policy.WebPorts(), port) && !slices.ContainsFunc(forms, egress.IsUnchecked)
	return !isNamesChecked && !egress.IsProxied(host) && !slices.ContainsFunc(forms, egress.IsMocked)
}

// isOpenUnlisted reports whether network.unlisted lets a name lead to an address.
func (c *Controller) isOpenUnlisted(address netip.Addr) bool {
	isUnicast := address.IsGlobalUnicast() || address.IsLoopback() && c.container.Egress.Loopback
	return c.container.Egress.ForUnlisted() == policy.Record && isUnicast && !policy.IsForbidden(address) &&
		!c.container.Node.has(address)
}
