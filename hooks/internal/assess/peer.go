package assess

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/policy"
	"net"
	"net/netip"
	"strconv"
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
	syscall.IPPROTO_TCP: "tcp", syscall.IPPROTO_UDP: "udp",
	syscall.IPPROTO_ICMP: "icmp", syscall.IPPROTO_ICMPV6: "icmp",
}

func (s *State) observePeers(now time.Duration, peers []DeniedPeer) {
	counts := map[string]uint64{} // two CPUs may each have listed the same peer
	for _, d := range peers {
		var host policy.Host
		address := d.Peer.Addr()
		if s.HostsAt != nil && !policy.IsForbidden(address) && !address.IsLoopback() {
			host = cmp.Or(s.HostsAt(address)...)
		}
		peer := d.describe(host)
		counts[peer.what] += d.Count
		s.total(now, peer, counts[peer.what])
		if policy.IsForbidden(address) && !address.IsLoopback() && peer.kind != record.DNSDenial {
			s.Detector.Metadata(now, peer.what)
		}
	}
}

// describe uses the name by which the container knows the peer, if there is one.
func (d DeniedPeer) describe(host policy.Host) denial {
	port := d.Peer.Port()
	peer := denied(record.NetworkDenial, "", codes.Address, cmp.Or(string(host), d.Peer.Addr().String()))
	peer.Port = port
	peer.IsUDP = d.Protocol == syscall.IPPROTO_UDP
	where := net.JoinHostPort(peer.Subject, strconv.Itoa(int(port)))
	switch {
	case port == 0:
		peer.Code = codes.Protocol
		where = peer.Subject
	case host != "" && d.Protocol == syscall.IPPROTO_TCP:
		peer.Code = codes.Connection
	case host != "":
		peer.Code = codes.UDPByName
	}
	if port == dnsPort {
		peer.kind = record.DNSDenial
	}
	protocol := cmp.Or(protocolNames[d.Protocol], fmt.Sprintf("protocol %d", d.Protocol))
	peer.what = fmt.Sprintf("%s (%s)", where, protocol)
	return peer
}

func (s *State) isService(d denial) (isService bool) {
	if address, err := netip.ParseAddr(d.Subject); err == nil && s.IsService != nil && d.Code == codes.Address {
		isService, _ = s.IsService(netip.AddrPortFrom(address, d.Port))
	}
	return isService
}

// isRefused reports whether a denial is of a destination that is denied as such, and not merely unlisted.
func (s *State) isRefused(d denial) bool {
	if s.Denies == nil || d.kind != record.NetworkDenial && d.kind != record.DNSDenial {
		return false
	}
	tried := policy.Destination{Name: policy.Pattern(d.Subject), Port: d.Port}
	if address, err := netip.ParseAddr(d.Subject); err == nil || d.ResolvedTo.IsValid() {
		tried = policy.DestinationOf(netip.AddrPortFrom(cmp.Or(d.ResolvedTo, address), d.Port))
	}
	if d.Port == 0 {
		tried = tried.OnAnyPort()
	}
	return s.Denies(tried)
}
