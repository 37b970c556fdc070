package cases

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/policy"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

var errMayBePeer = fmt.Errorf("%q allows it if it is in a subnet of the container's, which only Docker knows",
	policy.PeersEntry)

// parsePeer returns the destination of one name or one address.
func parsePeer(host, port string) (policy.Destination, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	peer := policy.Destination{Port: uint16(number)}
	if err != nil || number == 0 {
		return peer, errors.New("the port must be one number from 1 to 65535")
	}
	address, err := netip.ParseAddr(host)
	if err != nil {
		if ascii, err := idna.Lookup.ToASCII(host); err == nil {
			host = ascii
		}
		if name, err := policy.ParseHost(host); name != "localhost" {
			peer.Name = policy.Pattern(name)
			return peer, err
		}
		address = netip.MustParseAddr("127.0.0.1")
	}
	peer.Addresses = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
	return peer, nil
}

func connectQuestion(text string) (question, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil || strings.Contains(text, "/") {
		return nil, errors.New(`it must be one host with its port, such as "db:5432" or "[2001:db8::1]:443"`)
	}
	p, err := parsePeer(host, port)
	return func(c container) error { return c.mayConnect(p) }, err
}

func (c container) mayConnect(peer policy.Destination) error {
	address := peer.Addresses.Addr()
	hint := c.Profile.NameHint(policy.Host(peer.Name), peer.Port)
	if peer.Name == "" {
		hint = c.Profile.ConnectionHint(netip.AddrPortFrom(address, peer.Port))
	}
	narrows := func(t policy.Tool) bool { return t.Name == c.Task.FirstScope() && t.Allow != nil }
	isOnLink := address.IsLinkLocalUnicast() || address.IsMulticast()
	switch action := c.Egress.Decide(peer); {
	case peer.Name == "" && policy.IsForbidden(address):
		return errors.New(hint)
	case c.Egress.Loopback && address.IsLoopback():
		return nil
	case c.Egress.Denies(peer):
		return errors.New(hint)
	case action == policy.Allow, action == policy.Record && !isOnLink && !address.IsLoopback():
		return nil
	case c.Egress.Peers && peer.Name != "" && !strings.Contains(string(peer.Name), "."):
		return nil
	case c.Egress.Peers && address.IsPrivate():
		return errMayBePeer
	case action == policy.Ask:
		return denied("no rule allows it, so it waits for the operator", hint)
	case c.Egress.HasGate() && slices.ContainsFunc(c.Task.Tools, narrows):
		hint = c.Profile.ScopeHint(c.Task.FirstScope())
	}
	return denied("no rule allows it", hint)
}

func requestQuestion(text string) (question, error) {
	method, rest, _ := strings.Cut(text, " ")
	target, err := url.Parse(strings.TrimSpace(rest))
	usualPorts := map[string]string{"http": "80", "https": "443"}
	method = strings.ToUpper(method)
	if err != nil || usualPorts[target.Scheme] == "" || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "" {
		return nil, errors.New(`it must be a method and a URL, such as "GET https://api.example.com/v1/items"`)
	}
	p, err := parsePeer(target.Hostname(), cmp.Or(target.Port(), usualPorts[target.Scheme]))
	return func(c container) error {
		if err := c.mayConnect(p); err != nil || p.Name == "" {
			return err
		}
		return c.mayAsk(policy.Host(p.Name), p.Port, method, target)
	}, err
}

// mayAsk is for a connection that has reached the gate.
func (c container) mayAsk(host policy.Host, port uint16, method string, target *url.URL) error {
	isTLS := target.Scheme == "https"
	if !c.Egress.Inspects(host, port) && (isTLS || c.Egress.IsUnchecked(host)) {
		return nil
	}
	isFor := func(credential policy.Credential) bool { return credential.IsFor(host, port) }
	hasSecret := slices.ContainsFunc(c.Egress.Credentials, isFor) || !isTLS && c.Egress.IsProxied(host)
	if method == "CONNECT" || method == "TRACE" && hasSecret {
		return errors.New(method + " does not pass the gate")
	}
	if _, fits := c.Egress.RuleFor(host, port, method, cmp.Or(target.EscapedPath(), "/")); !fits {
		return fmt.Errorf("no rule for this host allows that method and path; "+
			"to permit it, add one under [[profiles.%s.network.rules]]", c.Profile.Name)
	}
	return nil
}
