package egress

import (
	"hardened/internal/testutil/seeded"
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
			again, _ := policy.ParseHost(string(host))
			if again != host || !slices.Contains(n.HostsAt[addresses[0]], host) || addresses[0].Is4In6() {
				t.Errorf("%q is at %v", host, addresses)
			}
		}
		isTooMuch := len(n.Hosts) > maxHostsEntries || len(n.Servers) > maxServers || len(n.Search) > maxSearch
		if isTooMuch || slices.Contains(n.Search, "") {
			t.Errorf("got %+v", n)
		}
	})
}
