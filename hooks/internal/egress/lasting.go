package egress

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/internal/layout"
	"hardened/internal/node/serviceaddress"
	"hardened/policy"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// isRouted reports whether the container is a lasting sandbox, whose gate gets its every socket from the monitor.
func (c *Controller) isRouted() bool { return c.container.Egress.Route != nil }

// connectToServer returns a socket of the node's that has begun to connect, or none if the rules refuse that.
// The gate does the waiting, so a server that does not answer costs the monitor nothing.
func (c *Controller) connectToServer(server gateapi.Server) ([]*os.File, error) {
	server.Address = netip.AddrPortFrom(server.Address.Addr().Unmap(), server.Address.Port())
	if host, _ := policy.ParseHost(string(server.Host)); host != server.Host || !server.Address.IsValid() {
		return nil, errors.New("not a host and an address")
	}
	if cause, ok := c.checkServer(server); !ok {
		c.refuse(cause, server)
		return nil, nil
	}
	if c.refusesAsService(server.Address) {
		return nil, nil
	}
	address, port := server.Address.Addr(), int(server.Address.Port())
	family, peer := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: address.As16(), Port: port})
	if address.Is4() {
		family, peer = unix.AF_INET, &unix.SockaddrInet4{Addr: address.As4(), Port: port}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err = lockFilter(fd, onlyFrom(server.Address)); err == nil {
		err = unix.Connect(fd, peer)
	}
	if err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return []*os.File{os.NewFile(uintptr(fd), "server")}, nil
}

// checkServer does not trust the gate's own check. It does have to take the gate's word for where a name leads.
func (c *Controller) checkServer(server gateapi.Server) (_ gateapi.Cause, ok bool) {
	egress, host, address := c.Egress(), server.Host, server.Address.Addr()
	action := egress.Decide(gateapi.Passage{Host: host, Origin: server.Address}.Destination())
	_, isMocked := egress.MockFor(host, server.Address.Port())
	var node []netip.Addr
	if c.container.Node.has(address) {
		node = append(node, address)
	}
	switch {
	case policy.IsForbidden(address):
		return gateapi.ForbiddenAddress, false
	case gateapi.IsSandboxes(address), address.Zone() != "", !action.Passes():
		return gateapi.NotAllowed, false
	case host != "" && (isMocked || egress.IsProxied(host)):
		return gateapi.NotAllowed, false
	case egress.Denies(policy.DestinationOf(server.Address)):
		return gateapi.DeniedAddress, false
	case action == policy.Allow && (host == "" || egress.MayLeadTo(host, address, node)), c.isOpenUnlisted(address):
		return 0, true
	}
	return gateapi.PrivateAddress, false
}

func (c *Controller) refuse(cause gateapi.Cause, server gateapi.Server) {
	if server.Host == "" {
		cause = gateapi.NotAllowed
	}
	c.container.Refused(gateapi.Refusal{
		Cause: cause, Host: server.Host, Port: server.Address.Port(), Detail: server.Address.Addr().String(),
	})
}

// refusesAsService reports whether a server is the sandbox service, or may be, and then records that.
func (c *Controller) refusesAsService(server netip.AddrPort) bool {
	isService, err := c.IsService(server)
	if err != nil {
		c.warn(err)
	} else if isService {
		c.refuse(gateapi.NotAllowed, gateapi.Server{Address: server})
	}
	return isService || err != nil
}

// IsService reports whether the container is a lasting sandbox, and the service listens at an address of the node's,
// or did when it made the sandbox.
func (c *Controller) IsService(server netip.AddrPort) (bool, error) {
	if !c.isRouted() {
		return false, nil
	}
	listeners, err := serviceaddress.Read(layout.ServiceAddresses)
	if err != nil {
		return false, err
	}
	return reaches(server, append(listeners, c.container.Egress.Route.Service...))
}

// reaches reports whether a connection from the node to a server could come to one of the node's listeners.
func reaches(server netip.AddrPort, listeners []netip.AddrPort) (bool, error) {
	address := server.Addr().Unmap().WithZone("")
	for _, listener := range listeners {
		at := listener.Addr().Unmap().WithZone("")
		switch {
		case listener.Port() != server.Port():
		case at == address, address.IsUnspecified(), at.IsUnspecified() && address.IsLoopback():
			return true, nil
		case at.IsUnspecified():
			node, err := ownAddresses()
			if err != nil {
				return false, fmt.Errorf("list the node's addresses: %w", err)
			}
			if slices.Contains(node, address) {
				return true, nil
			}
		}
	}
	return false, nil
}
