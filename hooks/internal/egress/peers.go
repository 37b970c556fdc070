package egress

import (
	"errors"
	"hardened/policy"
	"maps"
	"net/netip"
	"slices"
)

// maxPeers bounds the addresses of peers whose names are remembered.
const maxPeers = 1024

// peers has the name under which each address on the container's Docker network was last looked up.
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
	maps.Copy(known, c.peers())
	for _, address := range addresses {
		known[address] = []policy.Host{host}
	}
	if maps.EqualFunc(known, c.peers(), slices.Equal) {
		return nil
	}
	if len(known) > maxPeers {
		return errors.New("too many peers")
	}
	c.peersAt.Store(&known)
	c.container.Saved.Put("peers", known)
	return c.applyRules(false)
}
