package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

const (
	greeting = "hello\n"
	patience = 20 * time.Second
)

// connect tcp|udp ADDRESS expects an echo.
func connect(args []string) error {
	conn, err := net.DialTimeout(args[0], args[1], patience)
	if err != nil {
		return err
	}
	defer conn.Close()
	return echo(conn)
}

func echo(conn net.Conn) error {
	if _, err := io.WriteString(conn, greeting); err != nil {
		return err
	}
	_ = conn.SetDeadline(time.Now().Add(patience))
	_, err := io.ReadFull(conn, make([]byte, len(greeting)))
	return err
}

// exchange sends one message with no connect before it, and waits for an answer. It keeps
// the family as written, so an IPv4 address in IPv6 form goes through an IPv6 socket.
func exchange(peer netip.AddrPort, kind, protocol, flags int, message []byte, from netip.Addr) error {
	family, to := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: peer.Addr().As16(), Port: int(peer.Port())})
	if peer.Addr().Is4() {
		family, to = unix.AF_INET, &unix.SockaddrInet4{Addr: peer.Addr().As4(), Port: int(peer.Port())}
	}
	socket, err := unix.Socket(family, kind, protocol)
	if err == nil && from.IsValid() {
		err = unix.Bind(socket, &unix.SockaddrInet4{Addr: from.As4()})
	}
	if err == nil {
		err = unix.Sendto(socket, message, flags, to)
	}
	if err != nil {
		return err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_ = unix.SetsockoptTimeval(socket, unix.SOL_SOCKET, unix.SO_RCVTIMEO, new(unix.NsecToTimeval(int64(patience))))
		_, err = unix.Read(socket, make([]byte, 512))
	}
	return errors.Join(err, unix.Close(socket))
}

// send ADDRESS [FROM] sends a datagram.
func send(args []string) error {
	from, _ := netip.ParseAddr(args[len(args)-1])
	return exchange(netip.MustParseAddrPort(args[0]), unix.SOCK_DGRAM, 0, 0, []byte(greeting), from)
}

// fastOpen ADDRESS connects by sending.
func fastOpen(args []string) error {
	return exchange(netip.MustParseAddrPort(args[0]), unix.SOCK_STREAM, 0, unix.MSG_FASTOPEN, []byte(greeting), netip.Addr{})
}

// ping HOST [raw] sends an echo request.
func ping(args []string) error {
	host, kind := netip.MustParseAddr(args[0]), unix.SOCK_DGRAM
	if len(args) > 1 {
		kind = unix.SOCK_RAW
	}
	protocol, request := unix.IPPROTO_ICMPV6, []byte{128, 0, 0, 0, 0, 0, 0, 0}
	if host.Is4() {
		protocol, request = unix.IPPROTO_ICMP, []byte{8, 0, 0xf7, 0xff, 0, 0, 0, 0}
	}
	return exchange(netip.AddrPortFrom(host, 0), kind, protocol, 0, request, netip.Addr{})
}

// lookup NAME asks the container's resolver.
func lookup(args []string) error {
	var failure error
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		failure = errors.Join(failure, err) // the resolver's own error keeps only the text
		return conn, err
	}}
	if _, err := resolver.LookupIP(context.Background(), "ip4", args[0]+"."); err != nil {
		return errors.Join(failure, err)
	}
	return nil
}

// serve PORT echoes over TCP and UDP, and waits.
func serve(args []string) error {
	listener, tcpErr := net.Listen("tcp", ":"+args[0])
	datagrams, udpErr := net.ListenPacket("udp", ":"+args[0])
	if err := errors.Join(tcpErr, udpErr); err != nil {
		return err
	}
	go func() {
		for buffer := make([]byte, 1500); ; {
			if size, from, err := datagrams.ReadFrom(buffer); err == nil {
				_, _ = datagrams.WriteTo(buffer[:size], from)
			}
		}
	}()
	go func() {
		for {
			if conn, err := listener.Accept(); err == nil {
				go func() { _, _ = io.Copy(conn, conn); _ = conn.Close() }()
			}
		}
	}()
	return wait(nil)
}

// upload tcp|udp ADDRESS BYTES prints the time, in nanoseconds, to send so many. It pauses so that no datagram is lost.
func upload(args []string) error {
	conn, err := net.DialTimeout(args[0], args[1], patience)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	start, block := time.Now(), make([]byte, 32<<10)
	for left := number(args[2]); left > 0 && err == nil; left -= len(block) {
		_, err = conn.Write(block[:min(left, len(block))])
		if args[0] == "udp" {
			time.Sleep(time.Millisecond)
		}
	}
	fmt.Println(time.Since(start).Nanoseconds())
	return err
}
