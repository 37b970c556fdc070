package egress

import (
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/internal/linux"
	"net"
	"os"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

func TestTheDefaultRouteLeadsToTheLoopback(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("a network namespace needs root")
	}
	var network *os.File
	err := linux.InNewNetwork(func() (err error) {
		network, err = os.Open(linux.ThreadNetwork)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	defer network.Close()
	if err := addDefaultRoute(network); !errors.Is(err, unix.ENETDOWN) {
		t.Errorf("with the loopback down: got %v", err)
	}
	var routes []netlink.Route
	lookUp := func() (err error) {
		routes, err = netlink.RouteGet(net.IPv4(203, 0, 113, 7))
		return err
	}
	raise := func() error { return netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}) }
	err = errors.Join(linux.InNetwork(network, raise), linux.InNetwork(network, lookUp))
	if !errors.Is(err, unix.ENETUNREACH) {
		t.Errorf("with no route: got %v", err)
	}
	// A start may be tried again.
	err = errors.Join(addDefaultRoute(network), addDefaultRoute(network), linux.InNetwork(network, lookUp))
	if err != nil || routes[0].LinkIndex != loopbackIndex || !routes[0].Src.Equal(gateapi.SandboxAddress.AsSlice()) {
		t.Errorf("got %v, %v", routes, err)
	}
}
