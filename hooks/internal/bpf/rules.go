package bpf

import (
	"errors"
	"fmt"
	"hardened/policy"
	"net/netip"
	"slices"

	"github.com/cilium/ebpf"
)

// The routes of c/rules.h, and what else a range of c/routes.h may say.
const (
	direct uint8 = 1 << iota
	throughGate
	held
	denied
	onLink
	unlistedDirect
	unlistedHeld
	onlyListed
)

// Rules say where a container's traffic may go. All destinations are addresses.
type Rules struct {
	Loopback bool
	// IsRouted means that the loopback has the default route, as a lasting sandbox's has.
	IsRouted bool
	Direct   []policy.Destination
	// Gated connections go to the gate, and so does UDP if it is DNS.
	Gated []policy.Destination
	Gate  GateEndpoint
	// Denied wins over all but Gated.
	Denied []policy.Destination
	// Peers allows the container's subnets, and Unlisted is for all the rest. Neither opens the node.
	Peers    bool
	Unlisted policy.Action
	// IsNarrower means that open connections may no longer be allowed.
	IsNarrower bool
}

func (r Rules) loopback() uint8 {
	const hasDefaultRoute = 2
	if r.Loopback && r.IsRouted {
		return 1 | hasDefaultRoute
	}
	return flag(r.Loopback)
}

// GateEndpoint is where a container's gate listens, on its loopback.
type GateEndpoint struct {
	Port    uint16 `json:"Port"`
	HasIPv6 bool   `json:"HasIPv6"`
	// Mark is put on the container's packets for the gate, and on no others.
	Mark uint32 `json:"Mark"`
	// HoldsSYNs is false if the sockets are from a release in which the gate saw only finished connections.
	HoldsSYNs bool `json:"HoldsSYNs,omitempty"`
}

// HeldMark is put on a SYN that the gate is to see before its listener does.
func (g GateEndpoint) HeldMark() uint32 { return g.Mark ^ 2 }

func (g GateEndpoint) route() uint8 {
	if g.HoldsSYNs {
		return throughGate | held
	}
	return throughGate
}

// SetRules replaces the container's rules. An open connection that they no longer allow passes no more packets.
func (a *Attachment) SetRules(rules Rules) error {
	a.hasRevoked = a.hasRevoked || rules.IsNarrower
	return errors.Join(a.setRanges(rules), a.setRoutes(rules)) // a failure of one must not keep a revoke from the other
}

func (a *Attachment) setRoutes(rules Rules) error {
	routes := map[bpfAllowKey]uint8{}
	for _, d := range slices.DeleteFunc(slices.Clone(rules.Direct), hasPortRange) {
		routes[allowKey(a.id, d)] = direct
	}
	for _, d := range slices.DeleteFunc(slices.Clone(rules.Gated), hasPortRange) {
		routes[allowKey(a.id, d)] = rules.Gate.route()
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
		a.routes[key] = route
	}
	for key := range a.routes {
		if routes[key] != 0 {
			continue
		}
		if err := a.programs.objects.Allowed.Delete(key); err != nil {
			return fmt.Errorf("revoke a destination: %w", err)
		}
		delete(a.routes, key)
	}
	return a.programs.objects.Egress.Update(a.id, bpfEgress{
		Container: a.id, Owner: a.owner, Loopback: rules.loopback(),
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
		Container: split(id), Port: destination.Port, IsIpv4: uint16(flag(address.Is4())),
	}
	key.Address.Words = wordsOf(address)
	const keyBits = 8 * (8 + 2 + 2 + 16)
	key.PrefixBits = uint32(keyBits - (address.BitLen() - destination.Addresses.Bits()))
	return key
}

// split and join are for the keys of tries, which have no room for padding.
func split(id uint64) [2]uint32    { return [2]uint32{uint32(id), uint32(id >> 32)} }
func join(halves [2]uint32) uint64 { return uint64(halves[1])<<32 | uint64(halves[0]) }

func flag(isSet bool) uint8 {
	if isSet {
		return 1
	}
	return 0
}
