package egress

import (
	"fmt"
	"hardened/hooks/internal/keeper"
	"hardened/policy"
	"testing"
)

func noNamespaces() *Namespaces {
	n := LoadNamespaces(new(keeper.Store))
	n.Resume()
	return n
}

func TestOnlyTheLeastUsedAddressIsReused(t *testing.T) {
	s := noNamespaces().join("1")
	db, _, _ := s.assign("db")
	for i := range maxSynthetic + 100 {
		host := policy.Host(fmt.Sprint("h", i))
		ipv4, ipv6, isReused := s.assign(host)
		again, _, _ := s.assign(host)
		if again != ipv4 || s.hostAt(ipv4, "") != host || s.hostAt(ipv6, "") != host || len(s.numbers) > maxSynthetic {
			t.Fatalf("%s has %s and %s, and then %s", host, ipv4, ipv6, again)
		}
		if isReused != (i >= maxSynthetic-1) || s.hostAt(db, "") != "db" {
			t.Fatalf("name %d: reused is %v, and the address in use means %q", i, isReused, s.hostAt(db, ""))
		}
	}
}

func TestTablesThatDisagreeKeepTheirMeanings(t *testing.T) {
	s := noNamespaces().join("1")
	s.merge("a", map[uint16]policy.Host{1: "db", 2: "mail"})
	s.merge("b", map[uint16]policy.Host{1: "cache"})
	for token, want := range map[string]policy.Host{"a": "db", "b": "cache", "later": ""} {
		first, second := s.hostAt(numbered(syntheticIPv4, 1), token), s.hostAt(numbered(syntheticIPv4, 2), token)
		if first != want || second != "mail" {
			t.Errorf("to %s the addresses mean %q and %q", token, first, second)
		}
	}
	for _, host := range []policy.Host{"db", "cache", "mail"} {
		address, _, _ := s.assign(host)
		for _, token := range []string{"a", "b", "later"} {
			if got := s.hostAt(address, token); got != host {
				t.Errorf("%s is now given %s, which to %s means %q", host, address, token, got)
			}
		}
	}
}

func TestIdleNamespacesAreBounded(t *testing.T) {
	n := noNamespaces()
	n.join("live").assign("db")
	for i := range maxIdleNamespaces + 1 {
		joined := n.join(fmt.Sprint(i))
		joined.assign("db")
		n.leave(joined)
		n.leave(n.join(fmt.Sprint("unused ", i)))
	}
	if len(n.byCookie) != maxIdleNamespaces+1 {
		t.Errorf("%d namespaces are remembered", len(n.byCookie))
	}
	for cookie, want := range map[string]int{"live": 1, "0": 0, "1": 1} {
		if got := n.join(cookie).size(); got != want {
			t.Errorf("namespace %s has %d addresses", cookie, got)
		}
	}
}
