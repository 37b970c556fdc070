package integration

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"net"
	"strconv"
	"strings"
	"testing"
)

func TestDockerPeersAreAllowedByOneEntry(t *testing.T) {
	for network, subnet := range map[string]string{"stack": "10.78.0.0/24", "second": "10.79.0.0/24"} {
		check.OK(t, docker(t, "network", "create", "--subnet", subnet, network))
		t.Cleanup(func() { docker(t, "network", "rm", network) })
	}
	node := check.Must(net.Listen("tcp", "10.78.0.1:0"))(t)
	defer node.Close()
	toNode := "nc 10.78.0.1 " + strconv.Itoa(node.Addr().(*net.TCPAddr).Port) + " -e true && echo open"
	check.Prints(t, dockerRun(t, "runc", "--network stack", "sh", "-c", toNode), "open")
	dockerStart(t, "runc", "--network stack --ip 10.78.0.20 --network-alias db --network-alias db.shop", "probe", "serve", "7")
	dockerStart(t, "runc", "--network stack --network-alias admin", "probe", "serve", "7")
	dockerStart(t, "runc", "--network second --ip 10.79.0.20 --network-alias far", "probe", "serve", "7")

	check.NodeConfig(t, "[profiles.default.network]\nallow = ['@network']\ndeny = ['admin', 'db:8']")
	name := dockerStart(t, "hardened", "--network stack --network-alias app", "probe", "serve", "7")
	probes := func(want string, attempts ...string) {
		t.Helper()
		for _, attempt := range attempts {
			result := docker(t, append([]string{"exec", name, "probe"}, strings.Fields(attempt)...)...)
			check.Equal(t, attempt, withOneRefusal(result).Stdout, want)
		}
	}
	outside.Queries()
	probes("ok", "connect tcp db:7")
	check.Equal(t, "the first row", check.Verdict(t, name, record.Running).Reached[0].Destination, "db:7")
	probes("ok", "connect udp db:7", "connect tcp db.shop:7", "connect tcp 10.78.0.20:7", "connect tcp app:7",
		"connect tcp "+name+":7")
	probes("ECONNREFUSED", "connect tcp db:5432")
	probes("NXDOMAIN", "lookup secret", "lookup secret.example", "lookup admin", "lookup far")
	probes("EPERM", "connect tcp "+node.Addr().String(), "connect tcp 10.79.0.20:7", "connect tcp "+rig.Server4+":7",
		"connect tcp db.shop:8")
	check.Equal(t, "queries upstream", outside.Queries(), 0)

	check.OK(t, docker(t, "network", "connect", "second", name))
	probes("ok", "connect tcp far:7")
}
