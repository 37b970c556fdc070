package egress

import (
	"fmt"
	"hardened/policy"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// shutDownRevoked shuts the container's own connections to addresses that it may no longer reach.
// The kernel drops their packets already. This is so that their owners need not wait to find out.
func (c *Controller) shutDownRevoked(revoked []policy.Destination) {
	egress := c.egress()
	members, _ := c.container.Members()
	for _, pid := range members {
		eachSocket(pid, func(socket int) {
			peer, ok := peerOf(socket)
			coversPeer := func(d policy.Destination) bool { return d.Covers(peer) }
			if ok && !egress.Allows(peer) && slices.ContainsFunc(revoked, coversPeer) {
				_ = unix.Shutdown(socket, unix.SHUT_RDWR)
			}
		})
	}
}

func eachSocket(pid int, visit func(socket int)) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	defer unix.Close(process)
	folder := fmt.Sprintf("/proc/%d/fd/", pid)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		number, _ := strconv.Atoi(entry.Name())
		if target, _ := os.Readlink(folder + entry.Name()); !strings.HasPrefix(target, "socket:") {
			continue
		}
		if socket, err := unix.PidfdGetfd(process, number, 0); err == nil {
			visit(socket)
			_ = unix.Close(socket)
		}
	}
}

func peerOf(socket int) (policy.Destination, bool) {
	var peer netip.AddrPort
	switch address, _ := unix.Getpeername(socket); address := address.(type) {
	case *unix.SockaddrInet4:
		peer = netip.AddrPortFrom(netip.AddrFrom4(address.Addr), uint16(address.Port))
	case *unix.SockaddrInet6:
		peer = netip.AddrPortFrom(netip.AddrFrom16(address.Addr).Unmap(), uint16(address.Port))
	}
	kind, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
	return policy.DestinationOf(peer), peer.IsValid() && kind == unix.SOCK_STREAM
}
