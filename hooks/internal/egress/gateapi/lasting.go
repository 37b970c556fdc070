package gateapi

import (
	"context"
	"errors"
	"hardened/internal/fdpass"
	"hardened/internal/linux"
	"hardened/policy"
	"io"
	"math"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// MaxQueries is how many queries one gate may have the monitor forward at once.
const MaxQueries = 64

// SandboxAddress is each lasting sandbox's own, on its loopback. RFC 7600 reserves it for a host that has no other.
var SandboxAddress = netip.AddrFrom4([4]byte{192, 0, 0, 8})

// IsSandboxes reports whether an address means a lasting sandbox itself, and so never the node.
func IsSandboxes(address netip.Addr) bool {
	return address.IsLoopback() || address.IsUnspecified() || address == SandboxAddress
}

// ErrRefused is for a connection that the monitor has refused, and recorded.
var ErrRefused = errors.New("the monitor has refused it")

// Server is where a lasting sandbox's connection is to go.
type Server struct {
	// Host has resolved to the address. It is empty for a connection by address.
	Host    policy.Host
	Address netip.AddrPort
}

// Query is a DNS message for one of [NameService.Servers], by "udp" or "tcp".
type Query struct {
	Resolver netip.AddrPort
	Network  string
	Message  []byte
	Timeout  time.Duration
}

// LongestReply is in bytes.
func (q Query) LongestReply() int {
	if q.Network == "udp" {
		return 4096
	}
	return math.MaxUint16
}

// DialServer returns a connection from the node's network namespace.
func (m *Monitor) DialServer(ctx context.Context, server Server) (*net.TCPConn, error) {
	_, fds, err := m.exchange(Question{Server: &server})
	if err != nil {
		return nil, err
	} else if len(fds) == 0 {
		return nil, ErrRefused
	}
	socket := linux.Pollable(fds[0], "server")
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Unix(1, 0)) })()
	if err := awaitConnection(socket); err != nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: net.TCPAddrFromAddrPort(server.Address), Err: err}
	}
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	if conn.RemoteAddr() == nil { // the server has reset it since
		return nil, errors.Join(unix.ECONNRESET, conn.Close())
	}
	return conn.(*net.TCPConn), nil
}

func awaitConnection(socket *os.File) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	if err := raw.Write(func(fd uintptr) bool { return linux.Poll(int(fd), unix.POLLOUT, 0) != 0 }); err != nil {
		return err
	}
	return linux.Control(socket, func(fd int) error {
		failure, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR)
		if failure != 0 {
			return unix.Errno(failure)
		}
		return err
	})
}

// Forward returns a resolver's reply. If none came in time, or the monitor died, the error is os.ErrDeadlineExceeded.
func (m *Monitor) Forward(query Query) ([]byte, error) {
	_, fds, err := m.exchange(Question{Query: &query})
	if err != nil || len(fds) != 1 {
		return nil, errors.Join(errors.New("no way to the resolver"), err)
	}
	socket, err := fdpass.UnixConn(fds[0])
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	reply := make([]byte, query.LongestReply())
	size, err := socket.Read(reply)
	if errors.Is(err, io.EOF) {
		return nil, os.ErrDeadlineExceeded
	}
	return reply[:size], err
}
