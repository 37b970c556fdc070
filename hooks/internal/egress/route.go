package egress

import (
	"hardened/internal/linux"
	"hardened/policy"
	"net/netip"
	"slices"
)

// LacksRoute reports whether the container has only its loopback, and the destination lies beyond that.
// It is false before the start, when the engine may not have built the network yet.
func (c *Controller) LacksRoute(d policy.Destination) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	egress := c.container.Egress
	host := policy.Host(d.Name)
	isByNode := host != "" && (egress.IsMocked(host) || egress.IsProxied(host))
	isLoopback := d.Addresses.Addr().IsLoopback() || slices.ContainsFunc(c.names.Hosts[host], netip.Addr.IsLoopback)
	if c.network == nil || c.isRouted() || isByNode || isLoopback {
		return false
	}
	var own []netip.Addr
	err := linux.InNetwork(c.network, func() (err error) {
		own, err = ownAddresses()
		return err
	})
	return err == nil && !slices.ContainsFunc(own, func(address netip.Addr) bool { return !address.IsLoopback() })
}
