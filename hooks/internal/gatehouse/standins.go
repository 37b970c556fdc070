package gatehouse

import (
	"encoding/binary"
	"hardened/hooks/internal/keeper"
	"hardened/policy"
	"net/netip"
	"sync"
)

// An allowed name resolves to an address of its own from these ranges, so a connection says which name it is for.
// The first is reserved for benchmarks, and the second is a random private one.
var (
	standInsIPv4 = netip.MustParsePrefix("198.18.0.0/20")
	standInsIPv6 = netip.MustParsePrefix("fd8e:3a71:c4d2::/116")
)

// maxStandIns leaves out each range's first and last address. Beyond it, the oldest is given to the next name.
const maxStandIns = 1<<12 - 2

type standIns struct {
	mu      sync.Mutex
	numbers map[policy.Host]uint16
	hosts   map[uint16]policy.Host
	last    uint16
	kept    *keeper.Drawer // may be nil
}

func (s *standIns) assign(host policy.Host) (ipv4, ipv6 netip.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.numbers == nil {
		s.numbers, s.hosts = map[policy.Host]uint16{}, map[uint16]policy.Host{}
	}
	if s.numbers[host] == 0 {
		s.last = s.last%maxStandIns + 1
		delete(s.numbers, s.hosts[s.last])
		s.numbers[host], s.hosts[s.last] = s.last, host
		s.keepLast()
	}
	numbered := func(within netip.Prefix) netip.Addr {
		bytes := within.Addr().As16()
		binary.BigEndian.PutUint16(bytes[14:], s.numbers[host])
		return netip.AddrFrom16(bytes).Unmap()
	}
	return numbered(standInsIPv4), numbered(standInsIPv6)
}

func (s *standIns) hostAt(address netip.Addr) (host policy.Host, ok bool) {
	if !standInsIPv4.Contains(address) && !standInsIPv6.Contains(address) {
		return "", false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	bytes := address.As16()
	host, ok = s.hosts[binary.BigEndian.Uint16(bytes[14:])]
	return host, ok
}
