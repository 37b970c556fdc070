package egress

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hardened/hooks/internal/bpf"
	"hardened/internal/linux"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// The gate's port is above those that the kernel hands out, where a workload is least likely to want it.
const (
	firstPort = 61000
	ports     = 1<<16 - firstPort
	backlog   = 1024
)

// queryBuffer holds a burst of about 2,000 DNS queries or SYNs. One that is dropped costs its sender seconds.
const queryBuffer = 1 << 20

// sockets are pairs of a TCP listener and a UDP socket. The monitor holds them, so that they outlast any one gate.
type sockets struct {
	endpoint bpf.GateEndpoint
	files    []*os.File
	// syns has a raw socket for each family, on which the gate reads a held SYN and sends it on.
	syns []*os.File
}

func (s *sockets) all() []*os.File { return slices.Concat(s.files, s.syns) }

// random is unpredictable, since the workload must not guess the mark.
func random() uint32 {
	var bytes [4]byte
	_, _ = rand.Read(bytes[:])
	return binary.NativeEndian.Uint32(bytes[:])
}

func (s *sockets) open() (err error) {
	for range 16 {
		port := firstPort + int(random()%ports)
		s.endpoint = bpf.GateEndpoint{Port: uint16(port), Mark: random() | 1, HoldsSYNs: true}
		err = s.openPair(unix.AF_INET, &unix.SockaddrInet4{Addr: localhost.As4(), Port: port})
		if err == nil {
			err6 := s.openPair(unix.AF_INET6, &unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: port})
			s.endpoint.HasIPv6 = err6 == nil
			if !errors.Is(err6, unix.EADDRINUSE) {
				return nil
			}
			err = err6
		}
		s.close()
		if !errors.Is(err, unix.EADDRINUSE) {
			break
		}
	}
	return err
}

func (s *sockets) openPair(family int, address unix.Sockaddr) error {
	listener, err := s.bind(family, unix.SOCK_STREAM, address)
	if err != nil {
		return err
	}
	datagrams, err := s.bind(family, unix.SOCK_DGRAM, address)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	syns, err := s.bind(family, unix.SOCK_RAW, nil)
	if err != nil {
		return errors.Join(err, listener.Close(), datagrams.Close())
	}
	s.files = append(s.files, listener, datagrams)
	s.syns = append(s.syns, syns)
	return nil
}

func (s *sockets) bind(family, kind int, address unix.Sockaddr) (*os.File, error) {
	protocol, filter := unix.IPPROTO_TCP, onlyMarkedSYNs(s.endpoint.Mark)
	switch kind {
	case unix.SOCK_DGRAM:
		protocol, filter = unix.IPPROTO_UDP, onlyMarked(s.endpoint.Mark)
	case unix.SOCK_RAW:
		filter = onlyMarked(s.endpoint.HeldMark())
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		lockFilter(fd, filter),
		// They are in the monitor's cgroup, under no egress filter, so a gate must not be able to turn them outward.
		unix.BindToDevice(fd, "lo"),
	)
	if err == nil && family == unix.AF_INET {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_FREEBIND, 1) // loopback may not be up yet
	}
	if err == nil && kind == unix.SOCK_RAW {
		err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_MARK, int(s.endpoint.Mark))
	} else if err == nil {
		err = unix.Bind(fd, address)
	}
	if err == nil && kind != unix.SOCK_STREAM {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, queryBuffer)
	}
	if err == nil && kind == unix.SOCK_STREAM {
		// Loopback has no congestion, and an algorithm that paces, as BBR does, would only cost time.
		_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
		// Accepted connections inherit this, so none ends in good order by a gate's death.
		err = unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
		err = errors.Join(err, unix.Listen(fd, backlog))
	}
	if err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "gate"), nil
}

// awaitTraffic waits, without holding a thread, until one of the sockets has something for a gate.
func (s *sockets) awaitTraffic(ctx context.Context) error {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	all := linux.Pollable(fd, "epoll")
	defer all.Close()
	for _, file := range s.all() {
		event := &unix.EpollEvent{Events: unix.EPOLLIN}
		if err := unix.EpollCtl(fd, unix.EPOLL_CTL_ADD, int(file.Fd()), event); err != nil {
			return err
		}
	}
	defer context.AfterFunc(ctx, func() { _ = all.Close() })()
	return linux.Await(all, unix.POLLIN)
}

func (s *sockets) close() {
	for _, file := range s.all() {
		_ = file.Close()
	}
	*s = sockets{}
}
