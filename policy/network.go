package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// NetworkMode says what a container may connect to. It never stops replies to inbound traffic.
type NetworkMode string

// The network modes.
const (
	// NetworkAllowlist is the container's own loopback, and the destinations that the profile allows.
	NetworkAllowlist NetworkMode = "allowlist"
	// NetworkLocalhostOnly is the container's own loopback.
	NetworkLocalhostOnly NetworkMode = "localhost_only"
	// NetworkBlocked is nothing.
	NetworkBlocked NetworkMode = "blocked"
)

// Network is a profile's rule for egress.
type Network struct {
	Mode  NetworkMode   `json:"mode"`
	Allow []Destination `json:"allow,omitempty"`
}

// Destination is a range of addresses with a TCP and UDP port.
type Destination struct {
	Addresses netip.Prefix `json:"addresses"`
	Port      uint16       `json:"port"`
}

// Egress is what one container may connect to. The zero value allows nothing.
type Egress struct {
	// Loopback allows the addresses of the container's own network namespace.
	Loopback bool          `json:"loopback"`
	Allow    []Destination `json:"allow,omitempty"`
}

// maxDestinations bounds a profile's allowlist, which is copied into the kernel for each container.
const maxDestinations = 256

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

// String writes the destination as in the config file.
func (d Destination) String() string {
	host := d.Addresses.String()
	if d.Addresses.IsSingleIP() {
		host = d.Addresses.Addr().String()
	}
	if d.Addresses.Addr().Is6() {
		host = "[" + host + "]"
	}
	return fmt.Sprintf("%s:%d", host, d.Port)
}

// ConnectionHint says which line would permit TCP or UDP to a peer, or why none can.
func (p *Profile) ConnectionHint(peer netip.AddrPort) string {
	address := peer.Addr()
	switch {
	case address == dockerResolver:
		return neverPermitted + ": Docker's resolver forwards any name; give names with --add-host, and allow their addresses"
	case slices.Contains(ForbiddenAddresses(), address):
		return neverPermitted + ": it is a cloud metadata address"
	case p.Network.Mode != NetworkAllowlist:
		return fmt.Sprintf("network.mode is %q under [profiles.%s]; only %q has exceptions", p.Network.Mode, p.Name, NetworkAllowlist)
	}
	var have []string
	for _, d := range p.Network.Allow {
		have = append(have, d.String())
	}
	return p.listHint("network", "allow", have, Destination{netip.PrefixFrom(address, address.BitLen()), peer.Port()}.String())
}

// parseDestinations reads ADDRESS[/BITS][:PORT], with IPv6 in brackets if there is a port.
func parseDestinations(text string) ([]Destination, error) {
	host, ports := text, []uint16{80, 443}
	if colon := strings.LastIndexByte(text, ':'); colon >= 0 && (strings.Count(text, ":") == 1 || strings.HasSuffix(text[:colon], "]")) {
		port, err := strconv.ParseUint(text[colon+1:], 10, 16)
		if err != nil || port == 0 {
			return nil, fmt.Errorf("%q: the port must be a number from 1 to 65535", text)
		}
		host, ports = text[:colon], []uint16{uint16(port)}
	}
	addresses, err := parseAddresses(strings.TrimSuffix(strings.TrimPrefix(host, "["), "]"))
	if err != nil {
		return nil, fmt.Errorf("%q: %w", text, err)
	}
	var destinations []Destination
	for _, port := range ports {
		destinations = append(destinations, Destination{addresses, port})
	}
	return destinations, nil
}

func parseAddresses(text string) (netip.Prefix, error) {
	addresses, err := netip.ParsePrefix(text)
	if address, single := netip.ParseAddr(text); single == nil && address.Zone() == "" {
		addresses, err = address.Prefix(address.BitLen())
	}
	switch {
	case err != nil:
		err = errors.New("not an IP address or range; host names are not supported")
	case addresses != addresses.Masked():
		err = fmt.Errorf("the range has host bits set; write %s or %s", addresses.Masked(), addresses.Addr())
	case addresses.Addr().Is4In6():
		err = errors.New("write an IPv4 address in its own form")
	case addresses.IsSingleIP() && slices.Contains(ForbiddenAddresses(), addresses.Addr()):
		err = errors.New("no rule can allow a metadata address or Docker's resolver")
	}
	return addresses, err
}
