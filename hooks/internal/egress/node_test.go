package egress

import (
	"hardened/internal/linux"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// listenInNewNetwork needs root. The listener is on the namespace's loopback.
func listenInNewNetwork(t *testing.T) (network *os.File, listener net.Listener) {
	must(t, linux.InNewNetwork(func() (err error) {
		fd, _ := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		defer unix.Close(fd)
		request, _ := unix.NewIfreq("lo")
		request.SetUint16(unix.IFF_UP)
		if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request); err != nil {
			return err
		}
		network, _ = os.Open(linux.ThreadNetwork)
		listener, err = net.Listen("tcp4", "127.0.0.1:0")
		return err
	}))
	t.Cleanup(func() {
		_ = listener.Close()
		_ = network.Close()
	})
	return network, listener
}

func TestASocketOfTheNodesHearsOnlyItsOwnServer(t *testing.T) {
	network, listener := listenInNewNetwork(t)
	server := listener.Addr().(*net.TCPAddr).AddrPort()
	for meant, want := range map[netip.AddrPort]bool{
		server: true,
		netip.AddrPortFrom(server.Addr(), server.Port()+1):      false,
		netip.AddrPortFrom(server.Addr().Next(), server.Port()): false,
	} {
		must(t, linux.InNetwork(network, func() error {
			fd, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
			defer unix.Close(fd)
			if err := lockFilter(fd, onlyFrom(meant)); err != nil {
				return err
			}
			if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DETACH_FILTER, 0) == nil {
				t.Error("the filter can be taken off")
			}
			_ = unix.Connect(fd, &unix.SockaddrInet4{Addr: server.Addr().As4(), Port: int(server.Port())})
			if got := linux.Poll(fd, unix.POLLOUT, 300*time.Millisecond) == unix.POLLOUT; got != want {
				t.Errorf("a socket for %s connects to %s: %v", meant, server, got)
			}
			return nil
		}))
	}
}
