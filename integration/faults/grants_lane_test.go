//go:build lane

package faults

import (
	"fmt"
	"hardened/hooks"
	"hardened/integration/internal/check"
	"strings"
	"testing"
)

func TestAnAllowThatHasNoRoomIsNotOnRecord(t *testing.T) {
	const mostGrants = 2048
	setProfile(t, "")
	b := newBox(t, idle)
	check.OK(t, hardened("create --bundle", b.bundle, b.id))
	name := func(number int) string { return fmt.Sprintf("host%d.example.com", number) }
	for number := range mostGrants/2 - 1 { // each has two ports, and the profile has one grant
		check.Must(hooks.Allow(b.id, name(number), 0))(t)
	}
	check.OK(t, hardened("allow", b.id, "last.example.com:22"))
	check.Fails(t, hardened("allow", b.id, "late.example.com:22"), "most destinations")
	check.OK(t, hardened("allow --revoke", b.id, "last.example.com:22"))
	check.OK(t, hardened("allow", b.id, "late.example.com:22"))
	entries := check.OK(t, hardened("audit --event egress --container", b.id))
	check.Equal(t, "its entries", strings.Count(entries, "allowed late.example.com"), 1)
}
