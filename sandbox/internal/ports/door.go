package ports

import (
	"fmt"
	"hardened/sandbox/internal/errkind"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Door is where the service takes requests for ports.
type Door struct {
	Domain Domain
	// Addresses are those on TCP.
	Addresses []netip.AddrPort
	HasTLS    bool
}

// URL is where the sender of a request finds a sandbox's port.
func (d Door) URL(r *http.Request, id string, port uint16) (string, error) {
	if !isFromSocket(r) {
		return schemeOf(r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https") + d.Domain.Host(r, id, port), nil
	}
	address, err := d.address()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s%d-%s.%s:%d", schemeOf(d.HasTLS), port, id, d.Domain, address.Port()), nil
}

func schemeOf(hasTLS bool) string {
	if hasTLS {
		return "https://"
	}
	return "http://"
}

// isFromSocket is false for a proxy before the socket, whose Host says where its own client has come in.
func isFromSocket(r *http.Request) bool {
	_, isSocket := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	_, err := netip.ParseAddr(strings.Trim(r.Host, "[]"))
	return isSocket && (err == nil || strings.EqualFold(r.Host, "localhost"))
}

// address is the one to which the domain is most likely to lead.
func (d Door) address() (netip.AddrPort, error) {
	isLocal := strings.HasSuffix("."+string(d.Domain), ".localhost")
	at := slices.IndexFunc(d.Addresses, func(address netip.AddrPort) bool {
		ip := address.Addr().Unmap()
		if isLocal {
			return ip.IsUnspecified() || ip == netip.IPv6Loopback() || ip == netip.AddrFrom4([4]byte{127, 0, 0, 1})
		}
		return !ip.IsLoopback()
	})
	switch {
	case len(d.Addresses) == 0:
		return netip.AddrPort{}, errkind.Invalid.Errorf(
			"a port has no URL, since the service has no TCP address; start it with --listen :8080 and a token too")
	case at < 0 && isLocal:
		const format = "a port has no URL, since %s does not lead to the service at %s; " +
			"start it with --listen :PORT too, or with --ports-domain"
		return netip.AddrPort{}, errkind.Invalid.Errorf(format, d.Domain, d.Addresses[0])
	}
	return d.Addresses[max(at, 0)], nil
}
