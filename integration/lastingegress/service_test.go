package lastingegress

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/sandbox/client"
	"net"
	"strings"
	"testing"
)

const servicesOwn = "the sandbox service's own address"

func TestNothingOpensTheServicesAddress(t *testing.T) {
	port := echoOnNode(t)
	outside.SetName("node.internal", node)
	configure(t, `network.allow = ["203.0.113.0/24:*", "node.internal:*"]
		[profiles.test.network.mocks]
		"one.example:7" = "127.0.0.1:8080"
		"two.example:7" = "0.0.0.0:8080"
		"three.example:7" = "localhost:8080"
		"control.example:7" = "127.0.0.1:`+port+`"`)
	s := create(t, client.Spec{})
	const wide = node + ":" + widePort
	check.Contains(t, s.sh("curl -sSk --connect-to ::"+rig.Server4+" https://a.example:"+widePort), "hello")
	check.NoError(t, served.Answers("http://"+wide))
	want := map[string]string{}
	for _, control := range []string{node + ":" + port, "node.internal:" + port, "control.example:7"} {
		want["connect tcp "+control] = "ok"
	}
	for _, own := range []string{
		wide, "node.internal:" + widePort, "one.example:7", "two.example:7", "three.example:7",
	} {
		want["connect tcp "+own] = "ECONNREFUSED"
	}
	check.Fails(t, hardened("allow", s.ID, wide), servicesOwn)
	s.probes(want)
	s.denied(wide, servicesOwn)
	s.denied("127.0.0.1:8080", servicesOwn)
}

func TestARestartedServiceIsUnreachableAtItsNewAddress(t *testing.T) {
	const address = node + ":8099"
	configure(t, `network.allow = ["`+address+`"]`)
	s := create(t, client.Spec{})
	const connect = "exec 3<>/dev/tcp/" + node + "/8099 && echo connected"
	control := check.Must(net.Listen("tcp", address))(t)
	check.Equal(t, "before", s.sh(connect), "connected")
	check.NoError(t, control.Close())

	service.Stop()
	service = check.Must(served.Start([]string{caller}, "--listen", address, "--listen", "0.0.0.0:"+widePort))(t)
	check.NoError(t, served.Answers("http://"+address))
	again := check.Must(client.New(service.URL, service.Tokens[caller]))(t)
	defer again.Close()
	s.Lasting = again.Lasting(s.ID)
	defer func() { check.NoError(t, s.Kill(t.Context())) }()
	check.Equal(t, "connects afterwards", strings.Contains(s.sh(connect), "connected"), false)
	s.denied(address, servicesOwn)
}
