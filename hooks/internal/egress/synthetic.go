package egress

import (
	"encoding/binary"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/proc"
	"hardened/policy"
	"maps"
	"net/netip"
	"strconv"
	"sync"
	"time"
)

// An allowed name resolves to an address of its own from these ranges, so a connection says which name it is for.
// The first is reserved for benchmarks, and the second is a random private one.
var (
	syntheticIPv4 = netip.MustParsePrefix("198.18.0.0/20")
	syntheticIPv6 = netip.MustParsePrefix("fd8e:3a71:c4d2::/116")
)

// maxSynthetic leaves out each range's first and last address.
const maxSynthetic = 1<<12 - 2

// addressTable has the synthetic addresses of one network namespace, whose containers may pass them to each other.
// They say only which name an address means. Each container's own rules decide whether it may go there.
type addressTable struct {
	// writing is taken before mu, and held until a change is saved.
	writing sync.Mutex
	saved   keeper.Bucket

	mu       sync.Mutex
	numbers  map[policy.Host]uint16
	meanings map[uint16]*meaning
}

// meaning is what one address stands for.
type meaning struct {
	// Host is empty if the containers in Private disagree.
	Host policy.Host `json:"host"`
	// Private has, by token, what the address means to containers that got it from a table of their own.
	Private map[string]policy.Host `json:"private,omitempty"`
	// UsedAt is on the monotonic clock.
	UsedAt time.Duration `json:"used_at"`
}

// loadAddressTable starts from what the last monitor saved, if anything.
func loadAddressTable(saved keeper.Bucket) *addressTable {
	s := &addressTable{saved: saved, numbers: map[policy.Host]uint16{}, meanings: map[uint16]*meaning{}}
	for number, m := range takeNumbered[*meaning](saved) {
		s.set(number, m)
	}
	return s
}

func takeNumbered[T any](saved keeper.Bucket) map[uint16]T {
	items := map[uint16]T{}
	for _, name := range saved.Names() {
		number, err := strconv.ParseUint(name, 10, 16)
		if err != nil {
			continue
		}
		var item T
		if _, ok := saved.Take(name, &item); ok {
			items[uint16(number)] = item
		}
	}
	return items
}

func (s *addressTable) set(number uint16, m *meaning) {
	if old := s.meanings[number]; old != nil && s.numbers[old.Host] == number {
		delete(s.numbers, old.Host)
	}
	s.meanings[number] = m
	if m.Host != "" {
		s.numbers[m.Host] = number
	}
}

// save comes before the container is told the address, which it may remember for ever.
// The caller holds both locks. Readers go on meanwhile, since one may be about to decide on a kill.
func (s *addressTable) save(number uint16, m *meaning) {
	s.set(number, m)
	snapshot := *m
	s.mu.Unlock()
	defer s.mu.Lock()
	s.saved.Put(strconv.Itoa(int(number)), snapshot)
}

// assign returns a host's addresses, and whether they had to be taken from another name.
func (s *addressTable) assign(host policy.Host) (ipv4, ipv6 netip.Addr, isReused bool) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	number := s.numbers[host]
	if number == 0 {
		number = s.leastUsed()
		isReused = s.meanings[number] != nil
		s.save(number, &meaning{Host: host, UsedAt: proc.Now()})
	}
	s.meanings[number].UsedAt = proc.Now()
	return numbered(syntheticIPv4, number), numbered(syntheticIPv6, number), isReused
}

// leastUsed returns the first free number, or else the one that has gone longest without a query or a connection.
func (s *addressTable) leastUsed() uint16 {
	least := uint16(1)
	for number := uint16(1); number <= maxSynthetic; number++ {
		m := s.meanings[number]
		if m == nil {
			return number
		}
		if m.UsedAt < s.meanings[least].UsedAt {
			least = number
		}
	}
	return least
}

func numbered(within netip.Prefix, number uint16) netip.Addr {
	bytes := within.Addr().As16()
	binary.BigEndian.PutUint16(bytes[14:], number)
	return netip.AddrFrom16(bytes).Unmap()
}

func isSynthetic(address netip.Addr) bool {
	return syntheticIPv4.Contains(address) || syntheticIPv6.Contains(address)
}

// hostAt returns what an address means to the container with a token, or nothing.
func (s *addressTable) hostAt(address netip.Addr, token string) policy.Host {
	if !isSynthetic(address) {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	bytes := address.As16()
	m := s.meanings[binary.BigEndian.Uint16(bytes[14:])]
	if m == nil {
		return ""
	}
	m.UsedAt = proc.Now()
	if host, ok := m.Private[token]; ok {
		return host
	}
	return m.Host
}

// merge takes in a table that one container had to itself, as under the first release. An address on which
// two such tables disagree keeps its meaning for each of their containers, and is given out no more.
func (s *addressTable) merge(token string, hosts map[uint16]policy.Host) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	for number, host := range hosts {
		merged := &meaning{Host: host, Private: map[string]policy.Host{}, UsedAt: proc.Now()}
		if old := s.meanings[number]; old != nil {
			maps.Copy(merged.Private, old.Private)
			if old.Host != host {
				merged.Host = ""
			}
		}
		merged.Private[token] = host
		s.save(number, merged)
	}
}

func (s *addressTable) size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.meanings)
}
