package rig

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// The stand-in for the internet has addresses from the ranges reserved for documentation.
const (
	Server4  = "203.0.113.10"
	Server6  = "2001:db8::10"
	Other4   = "203.0.113.11"
	Resolver = "203.0.113.53"
	// EchoPort and OtherPort send back what they get, over TCP and UDP.
	EchoPort  = "7"
	OtherPort = "77"
)

// Outside stands in for the internet.
type Outside struct {
	*Network
	zone
	tap int
}

// NewOutside starts the servers, and makes its resolver the private host's.
func NewOutside() (*Outside, error) {
	network, err := newNetwork("outside", []string{"203.0.113.1/24", "2001:db8::1/64"},
		[]string{Server4 + "/24", Other4 + "/24", Resolver + "/24", Server6 + "/64"})
	if err != nil {
		return nil, err
	}
	o := &Outside{Network: network}
	_ = os.Remove("/etc/resolv.conf")
	return o, errors.Join(os.WriteFile("/etc/resolv.conf", []byte("nameserver "+Resolver+"\n"), 0o644), network.Do(func() (err error) {
		const everyProtocol = unix.ETH_P_ALL << 8 // in network order
		if o.tap, err = unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, everyProtocol); err != nil {
			return err
		}
		problems := []error{serveUDP(Resolver+":53", o.resolve)}
		for _, host := range []string{Server4, Other4, Server6} {
			for _, port := range []string{EchoPort, OtherPort} {
				address := net.JoinHostPort(host, port)
				problems = append(problems, serveTCP(address, echoLine), serveUDP(address, func(data []byte) []byte { return data }))
			}
		}
		return errors.Join(problems...)
	}))
}

// Packets returns how many packets, of any protocol, have arrived for the servers since it was last called.
func (o *Outside) Packets() int {
	count, packet := 0, make([]byte, 64)
	for {
		size, from, err := unix.Recvfrom(o.tap, packet, 0)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return count
		}
		if link, ok := from.(*unix.SockaddrLinklayer); ok && link.Pkttype != unix.PACKET_OUTGOING && isForServers(link.Protocol, packet[:size]) {
			count++
		}
	}
}

// StopCounting is for a benchmark, which should not pay for a copy of each packet.
func (o *Outside) StopCounting() { _ = unix.Close(o.tap); o.tap = -1 }

func isForServers(protocol uint16, packet []byte) bool {
	const neighbourDiscovery = 133 // and above: the host's own chatter on the cable
	switch protocol>>8 | protocol<<8 {
	case unix.ETH_P_IP:
		return netip.MustParsePrefix("203.0.113.0/24").Contains(netip.AddrFrom4([4]byte(packet[16:20])))
	case unix.ETH_P_IPV6:
		return netip.AddrFrom16([16]byte(packet[24:40])) == netip.MustParseAddr(Server6) &&
			(packet[6] != unix.IPPROTO_ICMPV6 || packet[40] < neighbourDiscovery)
	}
	return false
}

func serveUDP(address string, answer func([]byte) []byte) error {
	conn, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	go func() {
		for buffer := make([]byte, 1500); ; {
			if size, from, err := conn.ReadFrom(buffer); err == nil {
				_, _ = conn.WriteTo(answer(buffer[:size]), from)
			}
		}
	}()
	return nil
}

func echoLine(conn *net.TCPConn) {
	line, _ := bufio.NewReader(conn).ReadString('\n')
	_, _ = io.WriteString(conn, line)
}

func serveTCP(address string, handle func(*net.TCPConn)) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn.(*net.TCPConn))
			}()
		}
	}()
	return nil
}
