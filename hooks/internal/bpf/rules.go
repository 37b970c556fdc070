package bpf

import (
	"fmt"
	"hardened/policy"
	"net/netip"
	"slices"

	"github.com/cilium/ebpf"
)

// The routes of c/rules.h.
const (
	direct uint8 = 1 << iota
	throughGate
)

// Rules say where a container's traffic may go. All destinations are addresses.
type Rules struct {
	Loopback bool
	Direct   []policy.Destination
	// Gated connections go to the gate, and so does UDP if it is DNS.
	Gated []policy.Destination
	Gate  GateEndpoint
}

// GateEndpoint is where a container's gate listens, on its loopback.
type GateEndpoint struct {
	Port    uint16 `json:"Port"`
	HasIPv6 bool   `json:"HasIPv6"`
	// Mark is put on the container's packets for the gate, and on no others.
	Mark uint32 `json:"Mark"`
}

// SetRules replaces the container's rules. An open connection that they no longer allow passes no more packets.
func (a *Attachment) SetRules(rules Rules) error {
	routes := map[bpfAllowKey]uint8{}
	for _, d := range rules.Direct {
		routes[allowKey(a.id, d)] = direct
	}
	for _, d := range rules.Gated {
		routes[allowKey(a.id, d)] = throughGate
		// The longest prefix wins, and must not hide a shorter one from UDP.
		if slices.ContainsFunc(rules.Direct, func(wider policy.Destination) bool { return wider.Covers(d) }) {
			routes[allowKey(a.id, d)] |= direct
		}
	}
	for key, route := range routes {
		if a.routes[key] == route {
			continue
		}
		if err := a.programs.objects.Allowed.Put(key, route); err != nil {
			return fmt.Errorf("allow a destination: %w", err)
		}
		a.hasRevoked = a.hasRevoked || a.routes[key]&^route&direct != 0
		a.routes[key] = route
	}
	for key, route := range a.routes {
		if routes[key] != 0 {
			continue
		}
		if err := a.programs.objects.Allowed.Delete(key); err != nil {
			return fmt.Errorf("revoke a destination: %w", err)
		}
		a.hasRevoked = a.hasRevoked || route&direct != 0
		delete(a.routes, key)
	}
	return a.programs.objects.Egress.Update(a.id, bpfEgress{
		Container: a.id, Owner: a.owner, Loopback: flag(rules.Loopback),
		HasRevoked: uint32(flag(a.hasRevoked)), IsRecorded: uint32(flag(a.isRecorded)),
		GateMark: rules.Gate.Mark, GatePort: rules.Gate.Port, GateHasIpv6: flag(rules.Gate.HasIPv6),
	}, ebpf.UpdateExist)
}

// Origin returns where the container's connection to its gate was meant to go. It answers once.
func (a *Attachment) Origin(from netip.AddrPort) (netip.AddrPort, error) {
	var peer bpfPeer
	caller := bpfCaller{Container: a.id, Port: uint32(from.Port()), IsIpv4: uint32(flag(from.Addr().Unmap().Is4()))}
	if err := a.programs.objects.Origins.LookupAndDelete(caller, &peer); err != nil {
		return netip.AddrPort{}, fmt.Errorf("the connection from %s was not redirected: %w", from, err)
	}
	return peer.addrPort(), nil
}

func allowKey(id uint64, destination policy.Destination) bpfAllowKey {
	address := destination.Addresses.Addr()
	key := bpfAllowKey{
		Container: [2]uint32{uint32(id), uint32(id >> 32)}, Port: destination.Port, IsIpv4: uint16(flag(address.Is4())),
	}
	key.Address.Words = wordsOf(address)
	const keyBits = 8 * (8 + 2 + 2 + 16)
	key.PrefixBits = uint32(keyBits - (address.BitLen() - destination.Addresses.Bits()))
	return key
}

func flag(isSet bool) uint8 {
	if isSet {
		return 1
	}
	return 0
}
