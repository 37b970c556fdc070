package egress

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/egress/tcprelay"
	"hardened/internal/fdpass"
	"hardened/internal/linux"
	"hardened/policy"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

const (
	nodeDialTimeout = 30 * time.Second
	// maxDialling has room for a connection from each client, and for one from each request and its model check.
	maxDialling = 3 * gateapi.MaxConnections
)

// connectToNode returns a socket on which the gate will get a connection to a server of the operator's.
// It is closed without one if the server cannot be reached.
func (c *Controller) connectToNode(address string) ([]*os.File, error) {
	if !slices.Contains(c.container.Egress.NodeServers(), address) {
		return nil, errors.New("not a server of this profile's")
	}
	if len(c.dialling) == cap(c.dialling) {
		limit := fmt.Sprintf("%d connections to mocks, the proxy and the judge at once", maxDialling)
		c.container.Refused(gateapi.Refusal{Cause: gateapi.OverLimit, Detail: limit})
		return nil, errors.New("more than " + limit)
	}
	gate, theirs, err := fdpass.SocketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	c.dialling <- struct{}{}
	c.running.Go(func() {
		defer func() { <-c.dialling }()
		defer gate.Close()
		if err := c.handConnection(gate, address); err != nil {
			c.warn(err)
		}
	})
	return []*os.File{theirs}, nil
}

func (c *Controller) handConnection(gate *net.UnixConn, address string) error {
	dialer := net.Dialer{Timeout: nodeDialTimeout, Control: c.prepareToDial}
	conn, err := dialer.DialContext(c.ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	server := conn.(*net.TCPConn)
	tcprelay.ResetUnlessClosed(server)
	return linux.Control(server, func(fd int) error {
		if err := lockFilter(fd, onlyFrom(server.RemoteAddr().(*net.TCPAddr).AddrPort())); err != nil {
			return err
		}
		return fdpass.SendDescriptors(gate, []byte{1}, []int{fd})
	})
}

func (c *Controller) prepareToDial(_, address string, socket syscall.RawConn) error {
	peer, err := netip.ParseAddrPort(address)
	if err != nil || policy.IsForbidden(peer.Addr()) || c.refusesAsService(peer) {
		return fmt.Errorf("no rule can allow %s", address)
	}
	if !peer.Addr().IsLoopback() {
		return nil
	}
	return errors.Join(socket.Control(func(fd uintptr) { err = unix.BindToDevice(int(fd), "lo") }), err)
}

// onlyFrom is a socket filter that drops each segment that is not from one peer. The socket is in the node's
// namespace, and a gate could try to connect it elsewhere. With this it would never hear the answer.
func onlyFrom(peer netip.AddrPort) []unix.SockFilter {
	const networkHeader, ipv4Source, ipv6Source = 0xfff00000, 12, 8 // the first is SKF_NET_OFF
	address := peer.Addr().Unmap()
	protocol, source := uint32(unix.ETH_P_IPV6), uint32(networkHeader+ipv6Source)
	if address.Is4() {
		protocol, source = unix.ETH_P_IP, networkHeader+ipv4Source
	}
	// An IPv6 socket takes IPv4 too, and the middle of that header could spell the peer's address.
	filter := append(require(unix.BPF_W, protocolField, protocol), require(unix.BPF_H, 0, uint32(peer.Port()))...)
	for word := range slices.Chunk(address.AsSlice(), 4) {
		filter = append(filter, require(unix.BPF_W, source, binary.BigEndian.Uint32(word))...)
		source += 4
	}
	return append(filter, keep)
}

func (c *Controller) warn(err error) {
	c.warnings.Do(func() { logrus.Errorf("the gate of %s: %v", c.container.ID, err) })
}
