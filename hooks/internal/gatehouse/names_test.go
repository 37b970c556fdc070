package gatehouse

import (
	"fmt"
	"hardened/internal/seeded"
	"hardened/policy"
	"slices"
	"testing"
)

func FuzzNameFiles(f *testing.F) {
	f.Add("192.0.2.1 A.example b # c\r\n::ffff:192.0.2.1\tb\nfe80::1%eth0 d\n")
	f.Add("nameserver 192.0.2.1\nsearch a.local . b\noptions ndots:5\n")
	seeded.Fuzz(f, func(t *testing.T, text string) {
		var n nameService
		n.readHosts(text)
		n.readResolver(text)
		for host, addresses := range n.Hosts {
			if again, _ := policy.ParseHost(string(host)); again != host || !slices.Contains(n.hostsAt[addresses[0]], host) || addresses[0].Is4In6() {
				t.Errorf("%q is at %v", host, addresses)
			}
		}
		if len(n.Hosts) > maxHostsEntries || len(n.Servers) > maxServers || len(n.Search) > maxSearch || slices.Contains(n.Search, "") {
			t.Errorf("got %+v", n)
		}
	})
}

func TestStandInsAreBoundedAndNeverShared(t *testing.T) {
	var s standIns
	for i := range 3 * maxStandIns {
		host := policy.Host(fmt.Sprint("h", i))
		ipv4, ipv6 := s.assign(host)
		again, _ := s.assign(host)
		by4, _ := s.hostAt(ipv4)
		by6, _ := s.hostAt(ipv6)
		if again != ipv4 || by4 != host || by6 != host || len(s.numbers) > maxStandIns {
			t.Fatalf("%s has %s and %s, which lead to %q and %q", host, ipv4, ipv6, by4, by6)
		}
	}
}
