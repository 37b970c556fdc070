//go:build lane

package installing

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net"
	"testing"

	"github.com/vishvananda/netlink"
)

// serveClusterAddress stands in for kube-proxy, so that pods reach the API server as they do in any cluster.
func serveClusterAddress(t *testing.T) {
	t.Helper()
	address := check.OK(t, rig.Kubectl("get service/kubernetes -o jsonpath={.spec.clusterIP}"))
	check.NoError(t, netlink.AddrAdd(check.Must(netlink.LinkByName("lo"))(t), check.Must(netlink.ParseAddr(address+"/32"))(t)))
	listener := check.Must(net.Listen("tcp", address+":443"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, "127.0.0.1:6443")
		}
	}()
}

func relay(client net.Conn, to string) {
	defer client.Close()
	server, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
