package egress

import (
	"hardened/policy"
	"maps"
	"net/netip"
	"slices"
)

// maxPeers bounds the addresses of peers whose names are remembered.
const maxPeers = 1024

// peers has the names under which each address on the container's Docker network was looked up, the newest first.
func (c *Controller) peers() map[netip.Addr][]policy.Host {
	if known := c.peersAt.Load(); known != nil {
		return *known
	}
	return nil
}

// notePeer comes before the container is told the addresses, so that network.deny holds for them by then.
func (c *Controller) notePeer(host policy.Host, addresses []netip.Addr) error {
	c.applying.Lock()
	defer c.applying.Unlock()
	known := map[netip.Addr][]policy.Host{}
	if len(c.peers()) < maxPeers {
		maps.Copy(known, c.peers())
	}
	for _, address := range addresses {
		if hosts := known[address]; !slices.Contains(hosts, host) {
			known[address] = slices.Concat([]policy.Host{host}, hosts[:min(len(hosts), maxNamesAt-1)])
		}
	}
	if maps.EqualFunc(known, c.peers(), slices.Equal) {
		return nil
	}
	before := c.peersAt.Swap(&known)
	if err := c.applyRules(false); err != nil {
		c.peersAt.Store(before)
		return err
	}
	c.container.Saved.Put("peers", known)
	return nil
}
