package egress

import (
	"hardened/hooks/internal/bpf"
	"hardened/policy"
	"maps"
	"net/netip"
	"slices"
)

// maxGated bounds what a hosts file can put into the kernel.
const maxGated = 4096

// setKernelRules also publishes them for [Controller.Egress]. The caller holds the lock.
func (c *Controller) setKernelRules(isNarrower bool) error {
	c.inForce.Store(new(c.egress()))
	c.applying.Lock()
	defer c.applying.Unlock()
	return c.applyRules(isNarrower)
}

// applyRules is for whoever holds c.applying.
func (c *Controller) applyRules(isNarrower bool) error {
	egress := c.Egress()
	rules := bpf.Rules{
		Loopback: egress.Loopback, Gate: c.sockets.endpoint, Peers: egress.Peers, Unlisted: egress.ForUnlisted(),
		IsNarrower: isNarrower, IsRouted: c.isRouted(),
	}
	if rules.IsRouted && rules.Unlisted == policy.Record {
		rules.Unlisted = policy.Ask // the kernel gives it to the gate, which lets it through
	}
	if rules.Peers || rules.Unlisted != policy.Deny || rules.IsRouted && egress.HasGate() {
		if err := c.container.Node.follow(); err != nil {
			return err
		}
	}
	for _, d := range egress.Allow {
		if d.Name == "" && !rules.IsRouted {
			rules.Direct = append(rules.Direct, d)
		}
	}
	for _, d := range egress.Deny {
		if d.Name == "" {
			rules.Denied = append(rules.Denied, d)
		} else if rules.Peers || rules.Unlisted == policy.Record {
			rules.Denied = append(rules.Denied, c.atRealAddresses(d)...)
		}
	}
	if rules.Gate.Port != 0 {
		rules.Gated = c.gated(egress)
	} else if rules.Unlisted == policy.Ask {
		rules.Unlisted = policy.Deny // there is no gate to hold it yet
	}
	if err := c.container.Attachment.SetRules(rules); err != nil {
		return err
	}
	return c.renewDatagramRoutes()
}

// gated lists what goes to the gate: DNS, and each address that may stand for a name that is not denied.
// For a lasting sandbox, so does each address that is allowed.
func (c *Controller) gated(egress policy.Egress) []policy.Destination {
	gated := map[policy.Destination]bool{}
	for _, all := range []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()} {
		dns := policy.Destination{Addresses: netip.PrefixFrom(all, 0), Port: dnsPort}
		coversDNS := func(d policy.Destination) bool { return d.Covers(dns) }
		if c.isRouted() || !slices.ContainsFunc(egress.Allow, coversDNS) {
			gated[dns] = true
		}
	}
	gateSynthetic := func(ports policy.Destination) {
		for _, addresses := range []netip.Prefix{syntheticIPv4, syntheticIPv6} {
			gated[policy.Destination{Addresses: addresses}.OnPorts(ports.Ports())] = true
		}
	}
	if egress.ForUnlisted() != policy.Deny {
		gateSynthetic(policy.Destination{}.OnAnyPort())
	}
	var fromHostsFile []policy.Destination
	for _, d := range egress.Allow {
		if d.Name != "" {
			gateSynthetic(d)
			fromHostsFile = append(fromHostsFile, addressesOf(d, c.names.HostsAt)...)
			fromHostsFile = fromHostsFile[:min(len(fromHostsFile), maxGated)]
		} else if c.isRouted() {
			gated[d] = true
		}
	}
	return slices.AppendSeq(fromHostsFile, maps.Keys(gated))
}

// atRealAddresses returns a destination by name at those addresses of its hosts that the container knows.
func (c *Controller) atRealAddresses(d policy.Destination) []policy.Destination {
	return append(addressesOf(d, c.names.HostsAt), addressesOf(d, c.peers())...)
}

func addressesOf(d policy.Destination, hostsAt map[netip.Addr][]policy.Host) (found []policy.Destination) {
	for address, hosts := range hostsAt {
		if slices.ContainsFunc(hosts, d.Name.Matches) {
			found = append(found, policy.DestinationOf(netip.AddrPortFrom(address, 0)).OnPorts(d.Ports()))
		}
	}
	return found
}
