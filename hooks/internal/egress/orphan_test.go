package egress

import (
	"hardened/internal/linux"
	"net"
	"net/netip"
	"os"
	"testing"
)

func TestOnlyAClosedConnectionIsAnOrphan(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make a network namespace")
	}
	var c Controller
	var listener net.Listener
	c.network, listener = listenInNewNetwork(t)
	address := listener.Addr().(*net.TCPAddr)
	c.sockets.endpoint.Port = uint16(address.Port)
	var client *net.TCPConn
	err := linux.InNetwork(c.network, func() (err error) {
		client, err = net.DialTCP("tcp4", nil, address)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	from := client.LocalAddr().(*net.TCPAddr).AddrPort()
	_ = client.CloseWrite()
	if isOrphan, err := c.isOrphan(from); isOrphan || err != nil {
		t.Errorf("after a half-close: %v, %v", isOrphan, err)
	}
	_ = client.Close()
	if isOrphan, err := c.isOrphan(from); !isOrphan {
		t.Errorf("after a close: %v", err)
	}
	if isOrphan, err := c.isOrphan(netip.AddrPortFrom(localhost, 1)); isOrphan || err == nil {
		t.Errorf("of no connection: %v, %v", isOrphan, err)
	}
}
