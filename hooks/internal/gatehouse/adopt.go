package gatehouse

import (
	"hardened/hooks/internal/authority"
	"hardened/hooks/internal/gateapi"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/kernel"
	"hardened/hooks/internal/watch"
	"hardened/policy"
	"net/netip"
	"os"
	"strconv"
	"time"
)

// opening is what Open has settled. With it go the network namespace and the sockets.
type opening struct {
	Entrance  kernel.Entrance              `json:"Entrance"`
	Names     gateapi.NameService          `json:"Names"`
	HostsAt   map[netip.Addr][]policy.Host `json:"HostsAt"`
	Copies    []keptCopy                   `json:"Copies"`
	Authority authority.Keys               `json:"Authority"`
}

type keptCopy struct {
	ID   [2]uint64 `json:"ID"`
	Text string    `json:"Text"`
}

type keptGrant struct {
	policy.Destination
	Until time.Duration `json:"Until"`
}

func (g *Gatehouse) keepOpening() {
	kept := opening{Entrance: g.sockets.entrance, Names: g.names.NameService, HostsAt: g.names.hostsAt, Authority: g.authority}
	for _, c := range g.names.copies {
		kept.Copies = append(kept.Copies, keptCopy{c.id, c.text})
	}
	g.container.Kept.Put("opening", kept, keeper.FDs(append([]*os.File{g.network}, g.sockets.files...)...)...)
}

// keepGrants is needed only once they are no longer the profile's.
func (g *Gatehouse) keepGrants() {
	var kept []keptGrant
	for _, granted := range g.grants {
		kept = append(kept, keptGrant{granted.Destination, granted.until})
	}
	g.container.Kept.Put("grants", kept)
}

// keepLast is done before the container is told the address, which it may remember for ever.
func (s *standIns) keepLast() {
	if s.kept != nil {
		s.kept.Put(strconv.Itoa(int(s.last)), s.hosts[s.last])
		s.kept.Put("last", s.last)
	}
}

func (s *standIns) adopt() {
	s.numbers, s.hosts = map[policy.Host]uint16{}, map[uint16]policy.Host{}
	s.kept.Take("last", &s.last)
	for _, name := range s.kept.Names() {
		var host policy.Host
		number, _ := strconv.ParseUint(name, 10, 16)
		if _, ok := s.kept.Take(name, &host); ok {
			s.numbers[host], s.hosts[uint16(number)] = uint16(number), host
		}
	}
}

// Adopt carries on with what the last monitor kept. Its gate has ended with it, and the next packet starts another.
// The gatehouse is for the caller to close, also after an error.
func Adopt(c Container) (*Gatehouse, error) {
	g := newGatehouse(c)
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.Parent == nil {
		g.standIns.adopt()
	}
	var (
		grants []keptGrant
		opened opening
	)
	if _, ok := c.Kept.Take("grants", &grants); ok {
		g.grants = nil
	}
	for _, each := range grants {
		if each.Until != 0 {
			each.Until = max(each.Until-watch.Now(), time.Nanosecond) // one that has run out expires as any other does
		}
		g.grant(each.Destination, each.Until)
	}
	if fds, ok := c.Kept.Take("opening", &opened); ok {
		g.names, g.authority = &nameService{NameService: opened.Names, hostsAt: opened.HostsAt}, opened.Authority
		for _, each := range opened.Copies {
			g.names.copies = append(g.names.copies, holdCopy(each.ID, each.Text))
		}
		g.network, g.sockets.entrance = os.NewFile(uintptr(fds[0]), "network"), opened.Entrance
		for _, fd := range fds[1:] {
			g.sockets.files = append(g.sockets.files, os.NewFile(uintptr(fd), "gate"))
		}
		g.awaitGate()
	}
	return g, g.setKernelRules()
}
