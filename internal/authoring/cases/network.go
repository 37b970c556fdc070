package cases

import (
	"cmp"
	"errors"
	"hardened/policy"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// peer is a port, and either a name or an address.
type peer struct {
	name    policy.Host
	address netip.Addr
	port    uint16
}

func parsePeer(host, port string) (p peer, err error) {
	number, err := strconv.ParseUint(port, 10, 16)
	if p.port = uint16(number); err != nil || number == 0 {
		return p, errors.New("the port must be one number from 1 to 65535")
	}
	if address, err := netip.ParseAddr(host); err == nil {
		p.address = address.Unmap().WithZone("")
		return p, nil
	}
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii
	}
	if p.name, err = policy.ParseHost(host); p.name == "localhost" {
		p.name, p.address = "", netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return p, err
}

func connectQuestion(text string) (question, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil || strings.Contains(text, "/") {
		return nil, errors.New(`it must be one host with its port, such as "db:5432" or "[2001:db8::1]:443"`)
	}
	p, err := parsePeer(host, port)
	return func(c container) error { return c.mayConnect(p) }, err
}

func (c container) mayConnect(p peer) error {
	hint := c.Profile.NameHint(p.name, p.port)
	destination := policy.Destination{Name: policy.Pattern(p.name), Port: p.port}
	if p.name == "" {
		hint = c.Profile.ConnectionHint(netip.AddrPortFrom(p.address, p.port))
		destination.Addresses = netip.PrefixFrom(p.address, p.address.BitLen())
	}
	switch {
	case p.name == "" && policy.IsForbidden(p.address):
		return errors.New(hint)
	case c.Egress.Allows(destination), c.Egress.Loopback && p.address.IsLoopback():
		return nil
	case c.Egress.HasGate() && slices.ContainsFunc(c.Task.Tools, func(t policy.Tool) bool { return t.Name == c.Task.FirstScope() && t.Allow != nil }):
		hint = c.Profile.ScopeHint(c.Task.FirstScope())
	}
	return denied("no rule allows it", hint)
}

func requestQuestion(text string) (question, error) {
	method, rest, _ := strings.Cut(text, " ")
	target, err := url.Parse(strings.TrimSpace(rest))
	usualPorts := map[string]string{"http": "80", "https": "443"}
	if method = strings.ToUpper(method); err != nil || usualPorts[target.Scheme] == "" || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "" {
		return nil, errors.New(`it must be a method and a URL, such as "GET https://api.example.com/v1/items"`)
	}
	p, err := parsePeer(target.Hostname(), cmp.Or(target.Port(), usualPorts[target.Scheme]))
	return func(c container) error {
		if err := c.mayConnect(p); err != nil || p.name == "" {
			return err
		}
		return c.mayAsk(p, method, cmp.Or(target.EscapedPath(), "/"), target.Scheme == "https")
	}, err
}

// mayAsk is for a connection that has reached the gate.
func (c container) mayAsk(p peer, method, escapedPath string, isTLS bool) error {
	if !c.Egress.Inspects(p.name, p.port) && (isTLS || c.Egress.IsUnchecked(p.name)) {
		return nil
	}
	hasCredential := slices.ContainsFunc(c.Egress.Credentials, func(k policy.Credential) bool { return k.IsFor(p.name, p.port) })
	if method == "CONNECT" || method == "TRACE" && (hasCredential || !isTLS && c.Egress.IsProxied(p.name)) {
		return errors.New(method + " does not pass the gate")
	}
	if _, fits := c.Egress.RuleFor(p.name, p.port, method, escapedPath); !fits {
		return denied("no rule for this host allows that method and path", "to permit it, add one under [[profiles."+c.Profile.Name+".network.rules]]")
	}
	return nil
}
