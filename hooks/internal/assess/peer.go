package assess

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"hardened/policy"
	"net/netip"
	"syscall"
	"time"
)

// DeniedPeer is somewhere that a container tried to reach.
type DeniedPeer struct {
	Peer     netip.AddrPort
	Protocol int
	Count    uint64
}

const dnsPort = 53

var protocolNames = map[int]string{
	syscall.IPPROTO_TCP: "tcp", syscall.IPPROTO_UDP: "udp", syscall.IPPROTO_ICMP: "icmp", syscall.IPPROTO_ICMPV6: "icmp",
}

func (s *State) observePeers(now time.Duration, peers []DeniedPeer) {
	counts := map[string]uint64{} // two CPUs may each have listed the same peer
	for _, d := range peers {
		var host policy.Host
		address := d.Peer.Addr()
		if s.HostsAt != nil && !policy.IsForbidden(address) && !address.IsLoopback() {
			host = cmp.Or(s.HostsAt(address)...)
		}
		kind, what := d.describe(host)
		counts[what] += d.Count
		s.totalWith(now, kind, what, counts[what], func() string { return d.hint(s.Profile, host) })
		if policy.IsForbidden(address) && !address.IsLoopback() && kind != record.DNSDenial {
			s.detector.Metadata(now, what)
		}
	}
}

// describe uses the name by which the container knows the peer, if there is one.
func (d DeniedPeer) describe(host policy.Host) (record.DenialKind, string) {
	protocol, ok := protocolNames[d.Protocol]
	if !ok {
		protocol = fmt.Sprintf("protocol %d", d.Protocol)
	}
	address, withPort := d.Peer.Addr().String(), d.Peer.String()
	if host != "" {
		address, withPort = string(host), fmt.Sprintf("%s:%d", host, d.Peer.Port())
	}
	switch d.Peer.Port() {
	case 0:
		return record.NetworkDenial, fmt.Sprintf("%s (%s)", address, protocol)
	case dnsPort:
		return record.DNSDenial, fmt.Sprintf("%s (%s)", withPort, protocol)
	}
	return record.NetworkDenial, fmt.Sprintf("%s (%s)", withPort, protocol)
}

func (d DeniedPeer) hint(profile *policy.Profile, host policy.Host) string {
	const httpsPort = 443
	switch {
	case d.Peer.Port() == 0:
		return "no profile can permit it: only TCP and UDP can be allowed"
	case host == "":
		return profile.ConnectionHint(d.Peer)
	case d.Protocol == syscall.IPPROTO_TCP:
		return profile.NameHint(host, d.Peer.Port())
	case d.Peer.Port() == httpsPort:
		return "QUIC is refused so that clients fall back to TCP"
	}
	return "a rule by name is for TCP alone; for UDP, allow the host's address and use that"
}
