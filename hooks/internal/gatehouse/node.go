package gatehouse

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/gateapi"
	"hardened/policy"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

const nodeDialPatience = 30 * time.Second

// leadToNode carries a gate's bytes to a server of the operator's. Handing over a socket of the node's would let the gate connect it anywhere.
func (g *Gatehouse) leadToNode(address string) ([]*os.File, error) {
	if !slices.Contains(g.container.Egress.NodeServers(), address) || len(g.carried) == cap(g.carried) {
		return nil, errors.New("not a server of this profile's, or too many connections to them")
	}
	gate, theirs, err := gateapi.SocketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	g.carried <- struct{}{}
	g.running.Go(func() {
		defer func() { <-g.carried }()
		defer closeWith(g.ctx, gate)()
		dialer := net.Dialer{Timeout: nodeDialPatience, Control: refuseForbidden}
		server, err := dialer.DialContext(g.ctx, "tcp", address)
		if err != nil {
			g.complaints.Do(func() { logrus.Errorf("the gate of %s: %v", g.container.ID, err) })
			return
		}
		defer closeWith(g.ctx, server)()
		carry(gate, server.(*net.TCPConn))
	})
	return []*os.File{theirs}, nil
}

func refuseForbidden(_, address string, _ syscall.RawConn) error {
	if peer, err := netip.ParseAddrPort(address); err != nil || policy.IsForbidden(peer.Addr()) {
		return fmt.Errorf("no rule can allow %s", address)
	}
	return nil
}

func carry(gate *net.UnixConn, server *net.TCPConn) {
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		if _, err := io.Copy(gate, server); err != nil {
			_ = gate.Close()
		}
		_ = gate.CloseWrite()
	}()
	if _, err := io.Copy(server, gate); err != nil || server.CloseWrite() != nil {
		return
	}
	// The gate has closed its half, or all. A silent server must not keep a connection that nobody is waiting on.
	for !hasHungUp(gate) {
		select {
		case <-answered:
			return
		case <-time.After(time.Second):
		}
	}
}

func hasHungUp(conn *net.UnixConn) bool {
	polled := []unix.PollFd{{}}
	raw, err := conn.SyscallConn()
	return err != nil || raw.Control(func(fd uintptr) {
		polled[0].Fd = int32(fd)
		_, _ = unix.Poll(polled, 0)
	}) != nil || polled[0].Revents&unix.POLLHUP != 0
}
