package egress

import (
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/egress/ca"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/proc"
	"hardened/policy"
	"net/netip"
	"os"
	"time"
)

// opening is what Open has settled. With it go the network namespace and the sockets.
type opening struct {
	Endpoint bpf.GateEndpoint             `json:"Entrance"`
	Names    gateapi.NameService          `json:"Names"`
	HostsAt  map[netip.Addr][]policy.Host `json:"HostsAt"`
	Copies   []savedCopy                  `json:"Copies"`
	CA       ca.Keys                      `json:"Authority"`
}

type savedCopy struct {
	ID   [2]uint64 `json:"ID"`
	Text string    `json:"Text"`
}

type savedGrant struct {
	policy.Destination
	Until       time.Duration `json:"Until"`
	IsOperators bool          `json:"IsOperators,omitempty"`
}

func (c *Controller) saveOpening() {
	saved := opening{Endpoint: c.sockets.endpoint, Names: c.names.NameService, HostsAt: c.names.hostsAt, CA: c.caKeys}
	for _, file := range c.names.copies {
		saved.Copies = append(saved.Copies, savedCopy{file.id, file.text})
	}
	c.container.Saved.Put("opening", saved, keeper.FDs(append([]*os.File{c.network}, c.sockets.files...)...)...)
}

// saveGrants is needed only once they are no longer the profile's.
func (c *Controller) saveGrants() {
	var saved []savedGrant
	for _, granted := range c.grants {
		saved = append(saved, savedGrant{granted.Destination, granted.until, granted.isOperators})
	}
	c.container.Saved.Put("grants", saved)
}

// mergeOwnAddresses is for a container to which the first release gave a table of its own. That stays with the
// keeper, in case this monitor fails to start and the old one returns.
func (c *Controller) mergeOwnAddresses() {
	own := c.container.Saved.Part("names")
	hosts := takeNumbered[policy.Host](own)
	if _, isMerged := own.Take("merged", nil); isMerged || len(hosts) == 0 {
		return
	}
	c.namespace.Load().merge(c.container.Token, hosts)
	own.Put("merged", nil)
}

// Adopt carries on with what the last monitor saved. Its gate has ended with it, and the next packet starts another.
// The controller is for the caller to close, also after an error.
func Adopt(container Container) (*Controller, error) {
	c := newController(container)
	c.mu.Lock()
	defer c.mu.Unlock()
	var (
		grants []savedGrant
		opened opening
	)
	if _, ok := container.Saved.Take("grants", &grants); ok {
		c.grants = nil
	}
	for _, each := range grants {
		if each.Until != 0 {
			each.Until = max(each.Until-proc.Now(), time.Nanosecond) // one that has run out expires as any other does
		}
		c.grant(&grant{Destination: each.Destination, isOperators: each.IsOperators}, each.Until)
	}
	if fds, ok := container.Saved.Take("opening", &opened); ok {
		c.names = &nameService{NameService: opened.Names, hostsAt: opened.HostsAt}
		c.caKeys = opened.CA
		for _, each := range opened.Copies {
			c.names.copies = append(c.names.copies, holdCopy(each.ID, each.Text))
		}
		c.network = os.NewFile(uintptr(fds[0]), "network")
		c.sockets.endpoint = opened.Endpoint
		for _, fd := range fds[1:] {
			c.sockets.files = append(c.sockets.files, os.NewFile(uintptr(fd), "gate"))
		}
		if err := c.joinNamespace(); err != nil {
			return c, err
		}
		c.mergeOwnAddresses()
		c.awaitGate()
	}
	return c, c.setKernelRules()
}
