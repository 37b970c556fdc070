package egress

import (
	"encoding/binary"
	"errors"
	"hardened/internal/linux"
	"net/netip"

	"golang.org/x/sys/unix"
)

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// socketID is the kernel's inet_diag_sockid.
type socketID struct {
	Port, PeerPort       [2]byte
	Address, PeerAddress [16]byte
	Interface            uint32
	Cookie               [2]uint32
}

// diagRequest is an inet_diag_req_v2, as sock_diag(7) describes it.
type diagRequest struct {
	unix.NlMsghdr
	Family, Protocol, _, _ uint8
	States                 uint32
	ID                     socketID
}

// diagReply is an inet_diag_msg.
type diagReply struct {
	unix.NlMsghdr
	_     [4]uint8
	ID    socketID
	_     [4]uint32
	Inode uint32
}

// isOrphan reports whether a connection to the gate is one that no process has open any more.
func (c *Controller) isOrphan(client netip.AddrPort) (bool, error) {
	const loopbackInterface, anyCookie = 1, ^uint32(0)
	request := diagRequest{
		NlMsghdr: unix.NlMsghdr{Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST},
		Family:   unix.AF_INET6, Protocol: unix.IPPROTO_TCP,
		ID: socketID{Interface: loopbackInterface, Cookie: [2]uint32{anyCookie, anyCookie}},
	}
	request.Len = uint32(binary.Size(request))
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

// askDiag asks the kernel about one socket.
func askDiag(request diagRequest, reply *diagReply) error {
	const kind = unix.SOCK_DGRAM | unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK
	fd, err := unix.Socket(unix.AF_NETLINK, kind, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	message, _ := binary.Append(nil, binary.NativeEndian, request)
	if _, err := unix.Write(fd, message); err != nil {
		return err
	}
	message = make([]byte, binary.Size(reply))
	if _, err := unix.Read(fd, message); err != nil {
		return err
	}
	if _, err := binary.Decode(message, binary.NativeEndian, reply); err != nil || reply.Type != request.Type {
		return errors.New("the kernel does not know the connection")
	}
	return nil
}
