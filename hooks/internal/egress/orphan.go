package egress

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"hardened/internal/linux"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// socketID is the kernel's inet_diag_sockid.
type socketID struct {
	Port, PeerPort       [2]byte
	Address, PeerAddress [16]byte
	Interface            uint32
	Cookie               [2]uint32
}

// diagRequest is an inet_diag_req_v2, as sock_diag(7) describes it.
type diagRequest struct {
	Family, Protocol, _, _ uint8
	States                 uint32
	ID                     socketID
}

// diagReply is an inet_diag_msg.
type diagReply struct {
	_     [4]uint8
	ID    socketID
	_     [4]uint32
	Inode uint32
}

// isOrphan reports whether a connection to the gate is one that no process has open any more.
func (c *Controller) isOrphan(client netip.AddrPort) (bool, error) {
	const anyCookie = ^uint32(0)
	request := diagRequest{
		Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP,
		ID: socketID{Interface: loopbackInterface, Cookie: [2]uint32{anyCookie, anyCookie}},
	}
	gate := netip.IPv6Loopback()
	if client.Addr().Unmap().Is4() {
		request.Family = unix.AF_INET
		gate = localhost
	}
	binary.BigEndian.PutUint16(request.ID.Port[:], client.Port())
	binary.BigEndian.PutUint16(request.ID.PeerPort[:], c.sockets.endpoint.Port)
	copy(request.ID.Address[:], client.Addr().Unmap().AsSlice())
	copy(request.ID.PeerAddress[:], gate.AsSlice())

	var reply diagReply
	err := linux.InNetwork(c.network, func() error { return askDiag(request, &reply) })
	return err == nil && reply.Inode == 0, err
}

// askDiag asks for one socket. The library's SocketGet would have the kernel go through them all.
func askDiag(request diagRequest, reply *diagReply) error {
	message := nl.NewNetlinkRequest(unix.SOCK_DIAG_BY_FAMILY, 0)
	message.RawData, _ = binary.Append(nil, binary.NativeEndian, request)
	replies, err := message.Execute(unix.NETLINK_SOCK_DIAG, unix.SOCK_DIAG_BY_FAMILY)
	if err == nil {
		_, err = binary.Decode(slices.Concat(replies...), binary.NativeEndian, reply)
	}
	return err
}
