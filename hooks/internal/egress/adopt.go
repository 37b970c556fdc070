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
	Entrance  bpf.Entrance                 `json:"Entrance"`
	Names     gateapi.NameService          `json:"Names"`
	HostsAt   map[netip.Addr][]policy.Host `json:"HostsAt"`
	Copies    []keptCopy                   `json:"Copies"`
	Authority ca.Keys                      `json:"Authority"`
}

type keptCopy struct {
	ID   [2]uint64 `json:"ID"`
	Text string    `json:"Text"`
}

type keptGrant struct {
	policy.Destination
	Until       time.Duration `json:"Until"`
	IsOperators bool          `json:"IsOperators,omitempty"`
}

func (g *Controller) keepOpening() {
	kept := opening{Entrance: g.sockets.entrance, Names: g.names.NameService, HostsAt: g.names.hostsAt, Authority: g.authority}
	for _, c := range g.names.copies {
		kept.Copies = append(kept.Copies, keptCopy{c.id, c.text})
	}
	g.container.Saved.Put("opening", kept, keeper.FDs(append([]*os.File{g.network}, g.sockets.files...)...)...)
}

// keepGrants is needed only once they are no longer the profile's.
func (g *Controller) keepGrants() {
	var kept []keptGrant
	for _, granted := range g.grants {
		kept = append(kept, keptGrant{granted.Destination, granted.until, granted.isOperators})
	}
	g.container.Saved.Put("grants", kept)
}

// mergeOwnAddresses is for a container to which the first release gave a table of its own. That stays with the
// keeper, in case this monitor fails to start and the old one returns.
func (g *Controller) mergeOwnAddresses() {
	own := g.container.Saved.Part("names")
	hosts := takeNumbered[policy.Host](own)
	if _, isMerged := own.Take("merged", nil); isMerged || len(hosts) == 0 {
		return
	}
	g.namespace.Load().merge(g.container.Token, hosts)
	own.Put("merged", nil)
}

// Adopt carries on with what the last monitor kept. Its gate has ended with it, and the next packet starts another.
// The gatehouse is for the caller to close, also after an error.
func Adopt(c Container) (*Controller, error) {
	g := newController(c)
	g.mu.Lock()
	defer g.mu.Unlock()
	var (
		grants []keptGrant
		opened opening
	)
	if _, ok := c.Saved.Take("grants", &grants); ok {
		g.grants = nil
	}
	for _, each := range grants {
		if each.Until != 0 {
			each.Until = max(each.Until-proc.Now(), time.Nanosecond) // one that has run out expires as any other does
		}
		g.grant(&grant{Destination: each.Destination, isOperators: each.IsOperators}, each.Until)
	}
	if fds, ok := c.Saved.Take("opening", &opened); ok {
		g.names, g.authority = &nameService{NameService: opened.Names, hostsAt: opened.HostsAt}, opened.Authority
		for _, each := range opened.Copies {
			g.names.copies = append(g.names.copies, holdCopy(each.ID, each.Text))
		}
		g.network, g.sockets.entrance = os.NewFile(uintptr(fds[0]), "network"), opened.Entrance
		for _, fd := range fds[1:] {
			g.sockets.files = append(g.sockets.files, os.NewFile(uintptr(fd), "gate"))
		}
		if err := g.joinNamespace(); err != nil {
			return g, err
		}
		g.mergeOwnAddresses()
		g.awaitGate()
	}
	return g, g.setKernelRules()
}
