package egress

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hardened/hooks/internal/bpf"
	"hardened/internal/linux"
	"os"

	"golang.org/x/sys/unix"
)

// The gate's port is above those that the kernel hands out, where a workload is least likely to want it.
const (
	firstPort = 61000
	ports     = 1<<16 - firstPort
	backlog   = 1024
)

// queryBuffer holds a burst of about 2,000 DNS queries. One that is dropped costs its sender seconds.
const queryBuffer = 1 << 20

// sockets are pairs of a TCP listener and a UDP socket. The monitor holds them, so that they outlast any one gate.
type sockets struct {
	endpoint bpf.GateEndpoint
	files    []*os.File
}

// random is unpredictable, since the workload must not guess the mark.
func random() uint32 {
	var bytes [4]byte
	_, _ = rand.Read(bytes[:])
	return binary.NativeEndian.Uint32(bytes[:])
}

func (s *sockets) open() (err error) {
	for range 16 {
		port := firstPort + int(random()%ports)
		s.endpoint = bpf.GateEndpoint{Port: uint16(port), Mark: random() | 1}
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
	s.files = append(s.files, listener, datagrams)
	return nil
}

func (s *sockets) bind(family, kind int, address unix.Sockaddr) (*os.File, error) {
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	filter := onlyMarked(s.endpoint.Mark, kind)
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	err = errors.Join(
		unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, program),
		// They are in the monitor's cgroup, under no egress filter, so a gate must not be able to turn them outward.
		unix.BindToDevice(fd, "lo"),
	)
	if err == nil && family == unix.AF_INET {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_FREEBIND, 1) // loopback may not be up yet
	}
	if err == nil {
		err = unix.Bind(fd, address)
	}
	if err == nil && kind == unix.SOCK_DGRAM {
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

// onlyMarked is a socket filter that drops each datagram, or each SYN, without the mark.
// Accepted connections inherit it.
func onlyMarked(mark uint32, kind int) []unix.SockFilter {
	const (
		markField = 0xfffff000 + 20 // SKF_AD_OFF + SKF_AD_MARK
		tcpFlags  = 13
		syn       = 2
		whole     = 1<<32 - 1
	)
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: tcpFlags},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: syn, Jf: 2},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: markField},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: mark, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: whole},
		{Code: unix.BPF_RET | unix.BPF_K},
	}
	if kind == unix.SOCK_DGRAM {
		return filter[2:]
	}
	return filter
}

// awaitTraffic waits, without holding a thread, until one of the sockets has something for a gate.
func (s *sockets) awaitTraffic(ctx context.Context) error {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	all := linux.Pollable(fd, "epoll")
	defer all.Close()
	for _, file := range s.files {
		event := &unix.EpollEvent{Events: unix.EPOLLIN}
		if err := unix.EpollCtl(fd, unix.EPOLL_CTL_ADD, int(file.Fd()), event); err != nil {
			return err
		}
	}
	defer context.AfterFunc(ctx, func() { _ = all.Close() })()
	return linux.Await(all, unix.POLLIN)
}

func (s *sockets) close() {
	for _, file := range s.files {
		_ = file.Close()
	}
	*s = sockets{}
}
