package bpf

import (
	"errors"
	"fmt"
	"hardened/policy"
	"net/netip"

	"github.com/cilium/ebpf"
)

var (
	everywhere = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
	// linkRanges reach the node, or a cloud's services, without being among the node's addresses. Loopback is the
	// node's if the container shares its network.
	linkRanges = []netip.Prefix{
		netip.MustParsePrefix("169.254.0.0/16"), netip.MustParsePrefix("224.0.0.0/3"),
		netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::/127"),
		netip.MustParsePrefix("fe80::/10"), netip.MustParsePrefix("ff00::/8"),
	}
)

func hasPortRange(d policy.Destination) bool { return d.LastPort != 0 }

// rangesOf returns the rules that do not fit the trie, whose key has one port.
func rangesOf(rules Rules) (ranges []bpfRange) {
	add := func(d policy.Destination, routes uint8) {
		address := d.Addresses.Addr()
		r := bpfRange{
			PrefixBits: uint8(128 - address.BitLen() + d.Addresses.Bits()), IsIpv4: flag(address.Is4()), Routes: routes,
		}
		r.Address.Words = wordsOf(address)
		r.FirstPort, r.LastPort = d.Ports()
		ranges = append(ranges, r)
	}
	for route, list := range map[uint8][]policy.Destination{direct: rules.Direct, rules.Gate.route(): rules.Gated} {
		for _, d := range list {
			if hasPortRange(d) {
				add(d, route)
			}
		}
	}
	for _, d := range rules.Denied {
		add(d, denied)
	}
	rest := map[policy.Action]uint8{policy.Record: unlistedDirect, policy.Ask: unlistedHeld}[rules.Unlisted]
	if rules.Peers {
		rest |= onLink
	}
	if rest == 0 {
		return ranges
	}
	for _, addresses := range everywhere {
		add(policy.Destination{Addresses: addresses}.OnAnyPort(), rest)
	}
	for _, addresses := range linkRanges {
		add(policy.Destination{Addresses: addresses}.OnAnyPort(), onlyListed)
	}
	return ranges
}

// setRanges replaces them all at once.
func (a *Attachment) setRanges(rules Rules) error {
	ranges := rangesOf(rules)
	if len(ranges) == 0 {
		return remove(a.programs.objects.Ranges, a.id)
	}
	value := &bpfRanges{Count: uint32(len(ranges))}
	if copy(value.Each[:], ranges) < len(ranges) {
		return fmt.Errorf("the container has more than %d ranges of ports and denied addresses", len(value.Each))
	}
	return a.programs.objects.Ranges.Put(a.id, value)
}

// SetNodeAddresses says which addresses neither [Rules.Peers] nor [Rules.Unlisted] opens.
func (p *Programs) SetNodeAddresses(addresses map[netip.Addr]bool) error {
	known := p.objects.NodeAddresses
	for address := range addresses {
		if err := known.Put(address.As16(), uint8(1)); err != nil {
			return fmt.Errorf("list the node's addresses: %w", err)
		}
	}
	var (
		key  [16]byte
		gone [][16]byte
	)
	for entries := known.Iterate(); entries.Next(&key, new(uint8)); {
		if !addresses[netip.AddrFrom16(key).Unmap()] {
			gone = append(gone, key)
		}
	}
	for _, key := range gone {
		_ = known.Delete(key)
	}
	return nil
}

func remove(from *ebpf.Map, key any) error {
	if err := from.Delete(key); !errors.Is(err, ebpf.ErrKeyNotExist) {
		return err
	}
	return nil
}
