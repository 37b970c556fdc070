package egress

import (
	"encoding/binary"
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/internal/linux"
	"os"

	"golang.org/x/sys/unix"
)

const loopbackIndex = 1

// attribute is one of netlink's, with a value of four bytes.
type attribute struct {
	Length, Kind uint16
	Value        [4]byte
}

// addDefaultRoute leads every IPv4 address to the loopback. So programs do not take themselves to be offline, and
// a datagram gets as far as the filter, which denies and records it.
func addDefaultRoute(network *os.File) error {
	own, ownErr := network.Stat()
	nodes, nodesErr := os.Stat(linux.ThreadNetwork)
	if err := errors.Join(ownErr, nodesErr); err != nil || os.SameFile(own, nodes) {
		return errors.Join(errors.New("a lasting sandbox needs a network namespace of its own"), err)
	}
	const length = unix.SizeofRtAttr + 4
	address := gateapi.SandboxAddress.As4()
	device := [4]byte(binary.NativeEndian.AppendUint32(nil, loopbackIndex))
	return linux.InNetwork(network, func() error {
		onLoopback := unix.IfAddrmsg{Family: unix.AF_INET, Prefixlen: 32, Index: loopbackIndex}
		if err := setByNetlink(unix.RTM_NEWADDR, onLoopback, attribute{length, unix.IFA_LOCAL, address}); err != nil {
			return err
		}
		toAll := unix.RtMsg{
			Family: unix.AF_INET, Table: unix.RT_TABLE_MAIN, Protocol: unix.RTPROT_BOOT, Type: unix.RTN_UNICAST,
		}
		return setByNetlink(unix.RTM_NEWROUTE, toAll,
			attribute{length, unix.RTA_OIF, device}, attribute{length, unix.RTA_PREFSRC, address})
	})
}

// setByNetlink adds or replaces an address or a route. A library for it would be loaded in every gate.
func setByNetlink(kind uint16, subject any, attributes ...attribute) (err error) {
	header := unix.NlMsghdr{
		Len:  uint32(unix.SizeofNlMsghdr + binary.Size(subject) + binary.Size(attributes)),
		Type: kind, Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK | unix.NLM_F_CREATE | unix.NLM_F_REPLACE,
	}
	var request []byte
	for _, part := range []any{header, subject, attributes} {
		if request, err = binary.Append(request, binary.NativeEndian, part); err != nil {
			return err
		}
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	socket := os.NewFile(uintptr(fd), "netlink")
	defer socket.Close()
	if _, err := socket.Write(request); err != nil {
		return err
	}
	var reply struct {
		Header unix.NlMsghdr
		Error  int32
	}
	if err := binary.Read(socket, binary.NativeEndian, &reply); err != nil || reply.Error == 0 {
		return err
	}
	return unix.Errno(-reply.Error)
}
