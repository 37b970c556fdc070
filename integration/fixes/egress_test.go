package fixes

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/codes"
	"strconv"
	"syscall"
	"testing"
)

const (
	allowSite = "network.allow = ['www.example']\n"
	inspected = allowSite + "network.roots = ['" + rig.WebRoot + "']\n"
	brokered  = inspected + "credentials = [{ env = 'API_TOKEN', file = '" + keyFile + "', hosts = ['www.example'] }]"
	ruled     = inspected + "network.rules = [{ hosts = ['www.example'], paths = ['/v1/**'] }]"

	noResolver = "a sandbox's names go to a mock or a proxy, so its gate never learns their addresses"
)

// egress has the rows that need a network. A sandbox's is its proxy. Each address is the private host's own.
func egress() []row {
	rows := []row{
		{
			code: codes.Address, command: "probe connect tcp " + rig.Server4 + ":7",
			docker: allows(rig.Server4 + ":7"), pod: allows(rig.Server4 + ":7"),
		},
		{
			code: codes.Address, variant: "loopback", profile: "network.mode = 'blocked'",
			script: "probe serve 7777 >/tmp/up & until [ -s /tmp/up ]; do sleep 0.1; done; probe send 127.0.0.1:7777",
			docker: works("localhost_only"), sandbox: works("localhost_only"),
		},
		{
			code: codes.Address, variant: "scope", profile: "tools.a = { programs = ['/bin/probe'], allow = [] }",
			manifest: []string{`the annotation hardened.tool: "a"`}, command: "probe connect tcp " + rig.Server4 + ":7",
			pod: works("tools.a.allow"),
		},
		{
			// The gate refuses the look-up, so nothing is sent to the address. It is that of Docker's resolver.
			code: codes.ForbiddenAddress, profile: "network.allow = ['resolver.example']",
			command: "probe lookup resolver.example",
			docker:  never("Docker's resolver"), sandbox: cannot(noResolver),
		},
		{
			code: codes.Protocol, command: "probe ping " + rig.Server4,
			docker: never("only TCP and UDP"), sandbox: cannot("a sandbox's user can open no ICMP socket"),
		},
		{
			code: codes.Lookup, command: "fetch http://www.example",
			docker: allows(`network.allow = ["www.example"]`), sandbox: allows(`network.allow = ["www.example"]`),
		},
		{
			code: codes.Lookup, variant: "scope", profile: "tools.a = { programs = ['/bin/fetch'], allow = [] }",
			command: "fetch http://www.example", execs: 1,
			docker: works("tools.a.allow"), sandbox: works("tools.a.allow"),
		},
		{
			code: codes.RecordType, profile: allowSite, command: "nslookup -type=NS www.example",
			docker: never("only with A, AAAA"), sandbox: never("only with A, AAAA"),
		},
		{
			code: codes.UDPByName, profile: "network.allow = ['www.example:7']",
			command: "probe connect udp www.example:77",
			docker:  allows(`"www.example:77"`),
			sandbox: cannot("a sandbox has no route, so the kernel fails it before our filter sees it"),
		},
		{
			code: codes.Connection, profile: allowSite, command: "probe connect tcp www.example:7",
			docker: allows(`["www.example:7"]`), sandbox: allows(`["www.example:7"]`),
		},
		{
			code: codes.PrivateAddress, profile: "network.allow = ['inner.example']",
			command: "fetch http://inner.example",
			docker:  works("network.private"), sandbox: cannot(noResolver),
		},
		{
			code: codes.StaleAddress, profile: allowSite, command: "probe connect tcp 198.18.7.7:80",
			docker: says("look the name up again"), sandbox: says("look the name up again"),
		},
		{
			code: codes.OtherName, profile: allowSite, command: "fetch http://www.example Host:other.example",
			docker: works("network.unchecked"), sandbox: works("network.unchecked"),
		},
		{
			code: codes.OtherName, variant: "inspected", profile: ruled,
			command: "fetch https://www.example/v1/ Host:other.example",
			docker:  never("its own name"), sandbox: never("its own name"),
		},
		{
			code: codes.Request, profile: ruled, command: "fetch https://www.example/v2/a[1]",
			docker: works("network.rules"), sandbox: works("network.rules"),
		},
		{
			code: codes.Purpose, command: "fetch https://www.example",
			profile: inspected + "network.rules = [{ hosts = ['www.example'], purpose = 'The weather' }]\n" +
				"network.judge = { url = 'http://" + nodeServer + "/v1', model = 'none' }",
			docker: says("reword that"), sandbox: says("reword that"),
		},
		{
			code: codes.Framing, profile: allowSite, command: "fetch http://www.example Content_Length:5",
			docker: never("with a hyphen"), sandbox: never("with a hyphen"),
		},
		{
			code: codes.OtherKey, profile: brokered, command: "fetch https://www.example Authorization:another",
			docker: works("allow_other_keys = true"), sandbox: works("allow_other_keys = true"),
		},
		{
			code: codes.OtherKey, variant: "header", profile: brokered,
			command: "fetch https://www.example X-Api-Key:another",
			docker:  works("allow_other_keys = true"),
		},
		{
			code: codes.StrayPlaceholder, profile: brokered, script: "fetch https://www.example/$API_TOKEN",
			docker: says("as the whole key in its header"), sandbox: says("as the whole key in its header"),
		},
		{
			code: codes.Withheld, profile: brokered, command: "fetch https://www.example/compressed",
			docker: never("Accept-Encoding: identity"), sandbox: never("Accept-Encoding: identity"),
		},
		{
			code: codes.Distrusted, profile: brokered,
			script: "SSL_CERT_FILE=/dev/null SSL_CERT_DIR=/absent fetch https://www.example; sleep 0.5",
			docker: says("/dev/hardened/gate.pem"), sandbox: says("/dev/hardened/gate.pem"),
		},
		{
			code: codes.Unverified, profile: allowSite + "network.rules = [{ hosts = ['www.example'] }]",
			command: "fetch https://www.example",
			docker:  says("in roots under"), sandbox: says("in roots under"),
		},
		{
			code: codes.Budget, budget: "upload", profile: "network.allow = ['www.example:7']\nlimits.upload = 1000",
			script: "seq -s '' 400 | nc www.example 7 | wc -c && sleep 1 && echo ok",
			docker: works("limits.upload ="), sandbox: works("limits.upload ="),
		},
		{
			code: codes.GateLimit, profile: allowSite,
			script: "fetch http://www.example/$(seq -s '' 20000) | tail -c 99",
			docker: never("64 KiB"), sandbox: never("64 KiB"),
		},
		{
			code: codes.GateEnded, profile: allowSite, command: "fetch http://www.example", execs: 1, after: endGate,
			docker: says("connect again"), sandbox: says("connect again"),
		},
	}
	for i := range rows {
		rows[i].isOnline = true
	}
	return append(rows,
		row{code: codes.Lookup, variant: "unrouted", command: "probe lookup www.example", sandbox: says("no route")},
		row{
			code: codes.Address, variant: "unrouted", profile: "network.mode = 'blocked'",
			command: "probe lookup www.example",
			sandbox: says("no route"),
		})
}

// endGate kills the gate of one of this test's containers.
func endGate(t *testing.T, container string) {
	id := check.Must(rig.Why(container))(t).ID
	pid := check.OK(t, rig.Run("pgrep", "--full", "^hardenedd gate "+id+"$"))
	check.NoError(t, syscall.Kill(check.Must(strconv.Atoi(pid))(t), syscall.SIGKILL))
}
