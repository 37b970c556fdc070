package policy

import (
	"net/netip"
	"slices"
	"sync"
)

// dockerResolver listens on the container's loopback, but forwards any query to the outside.
var dockerResolver = netip.AddrFrom4([4]byte{127, 0, 0, 11})

// ForbiddenAddresses are those that no rule can allow: Docker's resolver,
// and the cloud metadata services, which hand out the node's credentials.
func ForbiddenAddresses() []netip.Addr {
	addresses := []netip.Addr{dockerResolver}
	for _, text := range []string{
		"169.254.169.254",                                                  // most clouds
		"169.254.170.2", "169.254.170.23", "fd00:ec2::254", "fd00:ec2::23", // AWS
		"fd20:ce::254",    // Google Cloud
		"168.63.129.16",   // Azure
		"100.100.100.200", // Alibaba Cloud
	} {
		addresses = append(addresses, netip.MustParseAddr(text))
	}
	return addresses
}

// IsForbidden reports whether an address is one of [ForbiddenAddresses], in any disguise.
func IsForbidden(address netip.Addr) bool {
	return slices.Contains(ForbiddenAddresses(), undisguised(address))
}

// undisguised returns the IPv4 address that an IPv6 one stands for, if any.
func undisguised(address netip.Addr) netip.Addr {
	switch b := address.As16(); {
	case [12]byte(b[:12]) == [12]byte{0, 0x64, 0xff, 0x9b}: // NAT64
		return netip.AddrFrom4([4]byte(b[12:]))
	case b[0] == 0x20 && b[1] == 0x02: // 6to4
		return netip.AddrFrom4([4]byte(b[2:6]))
	}
	return address.Unmap().WithZone("")
}

// otherPrivateRanges are not the internet's, though netip takes them to be global.
var otherPrivateRanges = sync.OnceValue(func() (ranges []netip.Prefix) {
	for _, text := range []string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
		"::/96", "64:ff9b:1::/48", "fec0::/10",
	} {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
})

func isPrivate(address netip.Addr, node []netip.Addr) bool {
	address = undisguised(address)
	return !address.IsGlobalUnicast() || address.IsPrivate() || slices.Contains(node, address) ||
		slices.ContainsFunc(otherPrivateRanges(), func(r netip.Prefix) bool { return r.Contains(address) })
}
