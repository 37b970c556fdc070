package bpf

import (
	"hardened/policy"
	"net/netip"
)

// RouteDatagrams lets UDP for an address that stands for a name go to the real one, on the ports of some destinations.
// With none, it takes the route away. Past the room in c/datagrams.h, the later ones are left out.
func (a *Attachment) RouteDatagrams(known, server netip.Addr, ports []policy.Destination) error {
	var route bpfDatagramRoute
	route.Real.Words = wordsOf(server)
	for i, d := range ports[:min(len(ports), len(route.Ports))] {
		route.Ports[i].First, route.Ports[i].Last = d.Ports()
	}
	old, wasRouted := a.datagramRoutes[known]
	switch {
	case len(ports) == 0 && wasRouted:
		delete(a.datagramRoutes, known)
		return remove(a.programs.objects.DatagramRoutes, datagramKey(a.id, known))
	case len(ports) == 0, old == route:
		return nil
	}
	err := a.programs.objects.DatagramRoutes.Put(datagramKey(a.id, known), route)
	if err == nil {
		a.datagramRoutes[known] = route
	}
	return err
}

// DatagramRoutes returns the real address of each that has a route.
func (a *Attachment) DatagramRoutes() map[netip.Addr]netip.Addr {
	routes := map[netip.Addr]netip.Addr{}
	for known, route := range a.datagramRoutes {
		routes[known] = addressOf(route.Real.Words)
	}
	return routes
}

func datagramKey(id uint64, address netip.Addr) bpfDatagramKey {
	key := bpfDatagramKey{PrefixBits: 8 * (8 + 16), Container: split(id)}
	key.Address.Words = wordsOf(address)
	return key
}
