package main

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// glance is how long these probes give their packet. Nobody answers it.
const glance = 200 * time.Millisecond

// detour ADDRESS HOP connects over IPv6, and then sends a line with a routing header that names one hop.
func detour(args []string) error {
	conn, err := net.DialTCP("tcp6", nil, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(args[0])))
	if err != nil {
		return err
	}
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	const segmentRouting = 4
	header := slices.Concat([]byte{0, 4, segmentRouting, 1, 1, 0, 0, 0}, make([]byte, 16), netip.MustParseAddr(args[1]).AsSlice())
	var optionErr error
	err = raw.Control(func(fd uintptr) {
		optionErr = unix.SetsockoptString(int(fd), unix.IPPROTO_IPV6, unix.IPV6_RTHDR, string(header))
	})
	_, writeErr := conn.Write([]byte(greeting))
	time.Sleep(glance)
	return errors.Join(err, optionErr, writeErr, conn.SetLinger(0))
}

// impersonate ADDRESS HOST connects to an address of its own over IPv6, from another host's.
func impersonate(args []string) error {
	listener, err := net.Listen("tcp6", args[0])
	if err != nil {
		return err
	}
	defer listener.Close()
	dialer := net.Dialer{Timeout: glance, LocalAddr: &net.TCPAddr{IP: net.ParseIP(args[1])}, Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IPV6, unix.IPV6_FREEBIND, 1) })
	}}
	_, _ = dialer.Dial("tcp6", args[0])
	return nil
}
