package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Destination is a port, and either a range of addresses or a name. A name is for TCP, and addresses for UDP too.
type Destination struct {
	Addresses netip.Prefix `json:"addresses,omitzero"`
	Name      Pattern      `json:"name,omitempty"`
	Port      uint16       `json:"port"`
}

// WebPorts are what a destination without a port means.
func WebPorts() []uint16 { return []uint16{80, 443} }

// String writes the destination as in the config file.
func (d Destination) String() string { return fmt.Sprintf("%s:%d", d.where(), d.Port) }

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
	if d.Name != "" || other.Name != "" {
		return d.Port == other.Port && d.Name.covers(other.Name)
	}
	isWider := d.Addresses.Bits() <= other.Addresses.Bits()
	return d.Port == other.Port && isWider && d.Addresses.Contains(other.Addresses.Addr())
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
		lacks := func(port uint16) bool { return !slices.Contains(list, Destination{d.Addresses, d.Name, port}) }
		if slices.Contains(WebPorts(), d.Port) && !slices.ContainsFunc(WebPorts(), lacks) {
			form = d.where()
		}
		forms = appendNew(forms, form)
	}
	return forms
}

// ParseDestinations reads a name, a wildcard, an address or a range, with an optional port. IPv6 is then in brackets.
func ParseDestinations(text string) ([]Destination, error) {
	host, ports, err := splitPorts(text)
	var where Destination
	if err == nil {
		where, err = parseWhere(strings.TrimSuffix(strings.TrimPrefix(host, "["), "]"))
	}
	if err != nil {
		return nil, fmt.Errorf("%.300q: %w", text, err)
	}
	var destinations []Destination
	for _, where.Port = range ports {
		destinations = append(destinations, where)
	}
	return destinations, nil
}

func splitPorts(text string) (host string, ports []uint16, err error) {
	if _, rest, isURL := strings.Cut(text, "://"); isURL {
		host, _, _ = strings.Cut(rest, "/")
		return "", nil, fmt.Errorf("write the host and not a URL: %.300q", host)
	}
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 || strings.Count(text, ":") > 1 && !strings.HasSuffix(text[:colon], "]") {
		return text, WebPorts(), nil
	}
	port, err := strconv.ParseUint(text[colon+1:], 10, 16)
	if err != nil || port == 0 {
		return "", nil, errors.New("the port must be one number from 1 to 65535, with no range and no protocol")
	}
	return text[:colon], []uint16{uint16(port)}, nil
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
	case addresses.IsSingleIP() && IsForbidden(addresses.Addr()):
		err = errors.New("no rule can allow a metadata address or Docker's resolver")
	}
	return Destination{Addresses: addresses}, err
}
