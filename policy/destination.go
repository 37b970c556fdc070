package policy

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Destination is a port or a range of them, and either a range of addresses or a name.
type Destination struct {
	Addresses netip.Prefix `json:"addresses,omitzero"`
	Name      Pattern      `json:"name,omitempty"`
	Port      uint16       `json:"port"`
	// LastPort is zero unless the destination has every port from Port to this one.
	LastPort uint16 `json:"last_port,omitempty"`
}

const anyPort = "*"

// DestinationOf returns the destination of one address and port.
func DestinationOf(peer netip.AddrPort) Destination {
	return Destination{Addresses: netip.PrefixFrom(peer.Addr(), peer.Addr().BitLen()), Port: peer.Port()}
}

// Ports returns the first port and the last.
func (d Destination) Ports() (first, last uint16) { return d.Port, max(d.Port, d.LastPort) }

// OnPorts returns the same name or addresses with other ports.
func (d Destination) OnPorts(first, last uint16) Destination {
	d.Port, d.LastPort = first, last
	if first == last {
		d.LastPort = 0
	}
	return d
}

// OnAnyPort returns the same name or addresses with every port.
func (d Destination) OnAnyPort() Destination { return d.OnPorts(1, math.MaxUint16) }

// WebPorts are what a destination without a port means.
func WebPorts() []uint16 { return []uint16{80, 443} }

// String writes the destination as in the config file.
func (d Destination) String() string {
	switch {
	case d == d.OnAnyPort():
		return d.where() + ":" + anyPort
	case d.LastPort != 0:
		return fmt.Sprintf("%s:%d-%d", d.where(), d.Port, d.LastPort)
	}
	return fmt.Sprintf("%s:%d", d.where(), d.Port)
}

func (d Destination) where() string {
	if d.Name != "" {
		return string(d.Name)
	}
	host := d.Addresses.String()
	if d.Addresses.IsSingleIP() {
		host = d.Addresses.Addr().String()
	}
	if d.Addresses.Addr().Is6() {
		host = "[" + host + "]"
	}
	return host
}

// Covers reports whether allowing d allows all of the other.
func (d Destination) Covers(other Destination) bool {
	_, last := d.Ports()
	_, othersLast := other.Ports()
	return d.Port <= other.Port && othersLast <= last && d.coversHostsOf(other)
}

func (d Destination) coversHostsOf(other Destination) bool {
	if d.Name != "" || other.Name != "" {
		return d.Name.covers(other.Name)
	}
	return d.Addresses.Bits() <= other.Addresses.Bits() && d.Addresses.Contains(other.Addresses.Addr())
}

// Overlap returns what two destinations have in common, and whether that is anything.
func (d Destination) Overlap(other Destination) (Destination, bool) {
	if !d.coversHostsOf(other) {
		d, other = other, d
	}
	_, last := d.Ports()
	_, othersLast := other.Ports()
	first, last := max(d.Port, other.Port), min(last, othersLast)
	return other.OnPorts(first, last), first <= last && d.coversHostsOf(other)
}

// Overlaps reports whether two destinations have anything in common.
func (d Destination) Overlaps(other Destination) bool {
	_, overlaps := d.Overlap(other)
	return overlaps
}

func anyCovers(list []Destination, other Destination) bool {
	return slices.ContainsFunc(list, func(d Destination) bool { return d.Covers(other) })
}

// named is the destination of one host.
func named(host Host, port uint16) Destination { return Destination{Name: Pattern(host), Port: port} }

// shortForms writes a list as a person would, with no port where that means the same.
func shortForms(list []Destination) []string {
	var forms []string
	for _, d := range list {
		form := d.String()
		lacks := func(port uint16) bool { return !slices.Contains(list, d.OnPorts(port, port)) }
		if d.LastPort == 0 && slices.Contains(WebPorts(), d.Port) && !slices.ContainsFunc(WebPorts(), lacks) {
			form = d.where()
		}
		forms = appendNew(forms, form)
	}
	return forms
}

// ParseDestinations reads a name, a wildcard, an address or a range. A port, a range of ports or * may follow,
// and IPv6 is then in brackets.
func ParseDestinations(text string) ([]Destination, error) {
	destinations, err := parseAnyDestinations(text)
	if err == nil && destinations[0].Addresses.IsSingleIP() && IsForbidden(destinations[0].Addresses.Addr()) {
		return nil, fmt.Errorf("%.300q: no rule can allow a metadata address or Docker's resolver", text)
	}
	return destinations, err
}

func parseAnyDestinations(text string) ([]Destination, error) {
	if strings.HasPrefix(text, groupMark) {
		return nil, fmt.Errorf("%.64q cannot be used here; write the hosts themselves", text)
	}
	host, ports, err := splitPorts(text)
	var where Destination
	if err == nil {
		where, err = parseWhere(strings.TrimSuffix(strings.TrimPrefix(host, "["), "]"))
	}
	if err != nil {
		return nil, fmt.Errorf("%.300q: %w", text, err)
	}
	var destinations []Destination
	for _, on := range ports {
		destinations = append(destinations, where.OnPorts(on.Ports()))
	}
	return destinations, nil
}

// ParseDenied is like [ParseDestinations] for what is to be denied, where no port means every port.
func ParseDenied(text string) (Destination, error) {
	destinations, err := parseAnyDestinations(text)
	if err != nil {
		return Destination{}, err
	}
	if len(destinations) > 1 {
		return destinations[0].OnAnyPort(), nil
	}
	return destinations[0], nil
}

// splitPorts returns destinations that have only their ports.
func splitPorts(text string) (host string, ports []Destination, err error) {
	if _, rest, isURL := strings.Cut(text, "://"); isURL {
		host, _, _ = strings.Cut(rest, "/")
		return "", nil, fmt.Errorf("write the host and not a URL: %.300q", host)
	}
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 || strings.Count(text, ":") > 1 && !strings.HasSuffix(text[:colon], "]") {
		for _, port := range WebPorts() {
			ports = append(ports, Destination{Port: port})
		}
		return text, ports, nil
	}
	on, err := parsePorts(text[colon+1:])
	return text[:colon], []Destination{on}, err
}

func parsePorts(text string) (on Destination, _ error) {
	if text == anyPort {
		return on.OnAnyPort(), nil
	}
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(to, 10, 16)
	switch {
	case firstErr != nil || lastErr != nil || first == 0:
		return on, errors.New("the port must be a number from 1 to 65535, a range such as 8000-8099, or *, " +
			"with no protocol")
	case first > last:
		return on, errors.New("a range of ports has the lower one first")
	}
	return on.OnPorts(uint16(first), uint16(last)), nil
}

func parseWhere(text string) (Destination, error) {
	addresses, err := netip.ParsePrefix(text)
	if address, single := netip.ParseAddr(text); single == nil && address.Zone() == "" {
		addresses, err = address.Prefix(address.BitLen())
	}
	switch {
	case err != nil:
		name, err := parsePattern(text)
		return Destination{Name: name}, err
	case addresses != addresses.Masked():
		err = fmt.Errorf("the range has host bits set; write %s or %s", addresses.Masked(), addresses.Addr())
	case addresses.Addr().Is4In6():
		err = errors.New("write an IPv4 address in its own form")
	}
	return Destination{Addresses: addresses}, err
}
