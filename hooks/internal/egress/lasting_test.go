package egress

import (
	"hardened/hooks/internal/egress/gateapi"
	"hardened/internal/linux"
	"hardened/policy"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func destinations(t *testing.T, entries ...string) (all []policy.Destination) {
	for _, entry := range entries {
		parsed, err := policy.ParseDestinations(entry)
		must(t, err)
		all = append(all, parsed...)
	}
	return all
}

func routedController(network policy.Network) *Controller {
	network.Mode = policy.NetworkAllowlist
	node := &NodeAddresses{isFollowed: true, addresses: map[netip.Addr]bool{netip.MustParseAddr("203.0.113.1"): true}}
	egress := policy.Egress{Network: network, Loopback: true, Route: &policy.Route{}}
	c := newController(Container{Egress: egress, Node: node})
	c.inForce.Store(new(c.egress()))
	return c
}

// This asks only for the decision, so nothing is sent.
func TestTheMonitorDecidesOnEachServerItself(t *testing.T) {
	network := policy.Network{
		Allow: destinations(t, "a.example", "db:5432", "bank.example", "0.0.0.0/0:22", "[::/0]:22"),
		Deny:  destinations(t, "192.0.2.66:*", "bad.example"),
		Mocks: []policy.Mock{{Host: destinations(t, "bank.example:443")[0], Address: "127.0.0.1:1"}},
	}
	listed := []string{"a.example 192.0.2.1:443", "db 10.0.0.1:5432", "db 203.0.113.1:5432", " 203.0.113.1:22"}
	unlisted := []string{
		"b.example 192.0.2.1:443", "a.example 192.0.2.1:25", "a.example 10.0.0.1:443", " 192.0.2.1:443",
	}
	never := []string{
		"a.example 203.0.113.1:443", " 203.0.113.1:443", "a.example 169.254.0.1:443", "bank.example 192.0.2.1:443",
		"a.example 192.0.2.66:443", "a.example [64:ff9b::192.0.2.66]:443", " 192.0.2.66:22",
		"bad.example 192.0.2.1:443",
		"db 127.0.0.1:5432", "db 0.0.0.0:5432", " 127.0.0.2:22", " [::1]:22", " [::]:22", "db [fe80::1%lo]:5432",
	}
	for _, address := range policy.ForbiddenAddresses() {
		never = append(never, "db "+netip.AddrPortFrom(address, 5432).String())
		never = append(never, " "+netip.AddrPortFrom(address, 22).String())
	}
	for _, network.Unlisted = range []policy.Unlisted{policy.UnlistedDeny, policy.UnlistedAsk, policy.UnlistedRecord} {
		c := routedController(network)
		for _, text := range slices.Concat(listed, unlisted, never) {
			host, address, _ := strings.Cut(text, " ")
			_, got := c.checkServer(gateapi.Server{Host: policy.Host(host), Address: netip.MustParseAddrPort(address)})
			isRecorded := network.Unlisted == policy.UnlistedRecord && slices.Contains(unlisted, text)
			if got != (isRecorded || slices.Contains(listed, text)) {
				t.Errorf("under %s, %q passes: %v", network.Unlisted, text, got)
			}
		}
	}
}

func TestEachSpellingOfTheServicesAddressIsKnown(t *testing.T) {
	listeners := []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:1"), netip.MustParseAddrPort("[::]:2")}
	for server, want := range map[string]bool{
		"127.0.0.1:1": true, "[::ffff:127.0.0.1]:1": true, "0.0.0.0:1": true, "127.0.0.2:1": false,
		"127.0.0.2:2": true, "[::1]:2": true, "192.0.2.99:2": false, "127.0.0.1:3": false,
	} {
		if got, err := reaches(netip.MustParseAddrPort(server), listeners); got != want || err != nil {
			t.Errorf("%s: %v, %v", server, got, err)
		}
	}
}

func TestOnlyALastingSandboxsGateGetsSockets(t *testing.T) {
	c := routedController(policy.Network{})
	c.container.Egress.Route = nil
	for _, question := range []gateapi.Question{{Server: &gateapi.Server{}}, {Query: &gateapi.Query{}}} {
		if _, files, err := c.answer(question); err == nil || !strings.Contains(err.Error(), "not a question") {
			t.Errorf("got %v, %v", files, err)
		}
	}
}

func TestQueriesGoOnlyToTheResolverAndAreBounded(t *testing.T) {
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	query := gateapi.Query{
		Resolver: silent.LocalAddr().(*net.UDPAddr).AddrPort(), Network: "udp",
		Message: []byte("?"), Timeout: time.Minute,
	}
	c := routedController(policy.Network{})
	defer c.running.Wait()
	defer c.stop()
	if _, err := c.forwardQuery(query); err == nil {
		t.Error("a server that is no resolver was asked")
	}
	c.names.Servers = []netip.AddrPort{query.Resolver}
	for range gateapi.MaxQueries {
		files, err := c.forwardQuery(query)
		must(t, err)
		must(t, files[0].Close())
	}
	if _, err := c.forwardQuery(query); err == nil {
		t.Error("one query too many was forwarded")
	}
}

func TestASocketForAnIPv6ServerHearsNoIPv4(t *testing.T) {
	network, _ := listenInNewNetwork(t)
	must(t, linux.InNetwork(network, func() error {
		listener, err := net.Listen("tcp", ":0")
		if err != nil {
			return err
		}
		defer listener.Close()
		port := listener.Addr().(*net.TCPAddr).Port
		filter := onlyFrom(netip.AddrPortFrom(netip.IPv6Loopback(), uint16(port)))
		// What is left takes any address, so only the protocol can keep IPv4 out.
		const checksOfAddress = 4 * 3
		filter = append(filter[:len(filter)-1-checksOfAddress], keep)
		for address, want := range map[string]bool{"::1": true, "127.0.0.1": false} {
			fd, _ := unix.Socket(unix.AF_INET6, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
			defer unix.Close(fd)
			if err := lockFilter(fd, filter); err != nil {
				return err
			}
			_ = unix.Connect(fd, &unix.SockaddrInet6{Addr: netip.MustParseAddr(address).As16(), Port: port})
			if got := linux.Poll(fd, unix.POLLOUT, 300*time.Millisecond) == unix.POLLOUT; got != want {
				t.Errorf("it connects to %s: %v", address, got)
			}
		}
		return nil
	}))
}
