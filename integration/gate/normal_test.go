package gate

import (
	"fmt"
	"hardened/hooks"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"net"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

func TestConnectTellsWhetherAPortIsOpen(t *testing.T) {
	outside.SetName("six.example", rig.Server6)
	outside.SetName("shut.example", "203.0.113.1") // the node has no web server
	const profile = `network = { allow = ["*.example:*"], private = ["shut.example"] }`
	for _, c := range []*container{start(t, "", underRunc), start(t, profile)} {
		for address, want := range map[string]string{
			"db.example:5432": "ECONNREFUSED", "six.example:5432": "ECONNREFUSED", "shut.example:443": "ECONNREFUSED",
			"db.example:25": "<nil>", "six.example:25": "<nil>", "www.example:443": "<nil>",
		} {
			_, err := c.dial(address)
			check.Equal(t, c.runtime+" to "+address, fmt.Sprint(err), want)
		}
	}

	c := start(t, profile)
	check.OK(t, hardened("exec", "--detach", c.id, "sh", "-c",
		"until nc db.example 5433 -e true; do echo >>/tmp/tries; sleep 0.05; done; echo up >/tmp/up"))
	check.Eventually(t, "waiting", func() string {
		return c.sh("[ $(wc -l </tmp/tries) -gt 3 -a ! -e /tmp/up ] && echo waiting").Stdout
	})
	check.NoError(t, outside.Serve("5433", func(*net.TCPConn) {}))
	check.Eventually(t, "up", func() string { return c.sh("cat /tmp/up").Stdout })
	c.hasNoDenial()
}

func TestServiceTextAndMailRecordsPassForAllowedNames(t *testing.T) {
	check.NoError(t, outside.SetRecords(
		"_mongodb._tcp.cluster.example. SRV 0 0 27017 a.cluster.example.",
		`cluster.example. TXT "authSource=admin"`, "cluster.example. MX 10 mail.cluster.example.",
		"cluster.example. NS ns.cluster.example.", `other.example. TXT "hidden"`,
		"_db._tcp.pg.shop.svc.cluster.local. SRV 0 0 5432 pg-0.pg.shop.svc.cluster.local.",
	))
	for i := range 30 {
		check.NoError(t, outside.SetRecords(fmt.Sprintf("_big._udp.cluster.example. SRV 0 0 1 n%d.cluster.example.", i)))
	}
	pod := writing("resolv.conf", "search shop.svc.cluster.local\nnameserver "+rig.Resolver+"\noptions ndots:5")
	c := start(t, `network.allow = ["cluster.example:27017", "pg:5432"]`, pod)
	for query, want := range map[string]string{
		"SRV _mongodb._tcp.cluster.example": "27017 a.cluster.example", "TXT cluster.example": "authSource=admin",
		"MX cluster.example": "mail.cluster.example", "SRV _db._tcp.pg.shop.svc.cluster.local": "5432 pg-0.pg.shop",
	} {
		check.Contains(t, c.sh("nslookup -type="+query+".").Stdout, want)
	}
	ask := c.resolver()
	check.Equal(t, "records over TCP", len(ask("_big._udp.cluster.example", dns.TypeSRV).Answer), 30)
	c.hasNoDenial()

	outside.Asked()
	for name, kind := range map[string]uint16{
		"other.example": dns.TypeTXT, "_secret._secret.cluster.example": dns.TypeSRV, "cluster.example": dns.TypeNS,
		"_mongodb._tcp.other.example": dns.TypeSRV, "_secret._tcp.cluster.example": dns.TypeTXT,
	} {
		check.Equal(t, "records of "+name, len(ask(name, kind).Answer), 0)
	}
	check.Equal(t, "names upstream", strings.Join(outside.Asked(), " "), "")
}

func TestUDPWorksByName(t *testing.T) {
	outside.SetName("time.example", rig.Server4)
	outside.SetName("six.example", rig.Server6)
	c := start(t, `network.allow = ["time.example:7", "six.example:5-9", "filed.example:7", "www.example"]`,
		writing("hosts", rig.Other4+" filed.example"))
	synthetic := c.addressOf("time.example")
	c.probes(map[string]string{
		"connect udp time.example:7": "ok", "connect udp six.example:7": "ok", "connect udp filed.example:7": "ok",
		"send " + synthetic + ":7": "ok", "send [::ffff:" + synthetic + "]:7": "ok",
	})
	c.hasNoDenial()
	traffic := c.reached("udp time.example:7")
	check.Equal(t, "counts", fmt.Sprint(traffic.Connections, traffic.SentBytes, traffic.ReceivedBytes), "3 18 18")

	check.OK(t, hardened("allow", "--revoke", c.id, "time.example"))
	outside.Packets()
	c.probes(map[string]string{
		"send " + synthetic + ":7": "EPERM", "send " + rig.Server4 + ":7": "EPERM", "send " + rig.Other4 + ":77": "EPERM",
	})
	check.Equal(t, "packets", outside.Packets(), 0)
	c.probes(map[string]string{"connect udp six.example:77": "EPERM", "connect udp www.example:443": "EPERM"})
}

func TestRangesOfPortsAndDenials(t *testing.T) {
	outside.SetName("moved.example", rig.Other4)
	c := start(t, `[profiles.default.network]
		allow = ["a.example:7-25", "*.example:77", "any.example:*", "203.0.113.0/24:8-77", "[2001:db8::/32]:*"]
		deny = ["bad.example", "any.example:25", "`+rig.Other4+`", "[`+rig.Server6+`]:77"]`)
	want := map[string]string{}
	for outcome, addresses := range map[string][]string{
		"ok":           {"a.example:7", "b.example:77", "any.example:7", rig.Server4 + ":77", "[" + rig.Server6 + "]:7"},
		"ECONNREFUSED": {"a.example:24", "any.example:65535", rig.Server4 + ":8"},
		"EPERM":        {rig.Server4 + ":7", rig.Server4 + ":78", rig.Other4 + ":77", "[" + rig.Server6 + "]:77"},
		"NXDOMAIN":     {"bad.example:77", "moved.example:77"},
	} {
		for _, address := range addresses {
			want["connect tcp "+address] = outcome
			want["connect udp "+address] = outcome
		}
	}
	c.probes(want)
	check.Contains(t, c.say("a.example:25"), "220 ")
	check.Equal(t, "a denied port", c.say("any.example:25"), "ECONNREFUSED")
	for _, address := range []string{"a.example:6667", "b.example:7"} {
		if heard := c.say(address, "hello\n"); strings.Contains(heard, "220") || strings.Contains(heard, "hello") {
			t.Errorf("%s said %q", address, heard)
		}
	}
	check.Contains(t, c.denial("moved.example, which resolves to the denied address").Hint, "network.deny")
	check.Fails(t, hardened("allow", c.id, "bad.example"), "network.deny has bad.example:*")

	open := check.Must(c.dial("[" + rig.Server6 + "]:" + chatPort))(t)
	check.NoError(t, echoes(open))
	check.OK(t, hardened("allow", "--revoke", c.id, "[2001:db8::/32]:*"))
	outside.Packets()
	check.Must(open.Write([]byte("still there?")))(t)
	c.probes(map[string]string{"connect tcp [" + rig.Server6 + "]:7": "EPERM"})
	check.Equal(t, "packets", outside.Packets(), 0)
}

func TestUDPByNameIsLearned(t *testing.T) {
	c := start(t, "learn = true\nnetwork.allow = ['time.example:7', 'unused.example:7']")
	c.probes(map[string]string{"connect udp time.example:7": "ok"})
	check.Contains(t, check.OK(t, hardened("learn", "--name", "job", c.id)), `allow = ["time.example:7"]`)
}

func TestTheLimitsOnRulesAreReachedAndFreed(t *testing.T) {
	const ranges, denials, udpRanges = 1024, 256, 16
	entries := []string{"many.example:7"}
	for port := 1001; len(entries) <= udpRanges; port += 2 {
		entries = append(entries, fmt.Sprint("many.example:", port))
	}
	c := start(t, "network.allow = ['"+strings.Join(entries, "', '")+"']")
	c.probes(map[string]string{"connect udp many.example:1029": "ECONNREFUSED", "connect udp many.example:1031": "EPERM"})

	for i := range denials {
		check.Must(hooks.Deny(c.id, fmt.Sprintf("n%d.example", i)))(t)
	}
	check.Fails(t, hardened("deny", c.id, "more.example"), "most denials")
	check.OK(t, hardened("allow", c.id, "n0.example:*"))
	check.OK(t, hardened("deny", c.id, "more.example"))
	check.OK(t, hardened("allow", "--revoke", c.id, "n0.example:*"))

	for i := range ranges {
		check.Must(hooks.Allow(c.id, fmt.Sprintf("%s:7-%d", rig.Other4, 8+i), 0))(t)
	}
	check.Fails(t, hardened("allow", c.id, rig.Server4+":7-8"), "more than 1024 ranges")
	c.probes(map[string]string{"connect tcp " + rig.Other4 + ":77": "ok", "connect tcp " + rig.Server4 + ":7": "EPERM"})
	check.OK(t, hardened("allow", "--revoke", c.id, fmt.Sprintf("%s:7-%d", rig.Other4, 7+ranges)))
	check.OK(t, hardened("allow", c.id, rig.Server4+":7-8"))
	c.probes(map[string]string{"connect tcp " + rig.Other4 + ":77": "EPERM", "connect tcp " + rig.Server4 + ":7": "ok"})
}

func TestAClientThatIsSilentForLongStillReachesAWebServer(t *testing.T) {
	s := newTestServer(t)
	c := start(t, fmt.Sprintf(`network.mocks = { "mock.example:80" = %q }`, s.onNode))
	client := check.Must(c.dial("mock.example:80"))(t)
	check.NoError(t, s.accept(t).Close())
	check.Must(client.Write([]byte("GET / HTTP/1.1\r\nHost: mock.example\r\n\r\n")))(t)
	check.Equal(t, "bytes heard", check.Must(s.accept(t).Read(make([]byte, 3)))(t), 3)
}

func TestAnAddressThatMayBeReachedHasItsName(t *testing.T) {
	six := check.Must(dns.ReverseAddr(rig.Server6))(t)
	check.NoError(t, outside.SetRecords(
		"10.113.0.203.in-addr.arpa. PTR server.example.", "11.113.0.203.in-addr.arpa. PTR other.example.",
		six+" PTR six.example."))
	nameOf := func(c *container, address string) string {
		reverse := strings.TrimSuffix(check.Must(dns.ReverseAddr(address))(t), ".")
		return fmt.Sprint(c.resolver()(reverse, dns.TypePTR).Answer)
	}
	check.Contains(t, nameOf(start(t, recording), rig.Other4), "other.example")
	c := start(t, `network.allow = ["db.example:7", "`+rig.Server4+`:7", "[`+rig.Server6+`]:7"]`)
	check.Contains(t, nameOf(c, rig.Server4), "server.example")
	check.Contains(t, nameOf(c, rig.Server6), "six.example")
	synthetic := c.addressOf("db.example")
	outside.Asked()
	check.Contains(t, nameOf(c, synthetic), "db.example")
	check.Equal(t, "another address", nameOf(c, rig.Other4), "[]")
	c.resolver()("secret.10.113.0.203.in-addr.arpa", dns.TypePTR)
	check.Equal(t, "queries", outside.Queries(), 0)
	c.hasNoDenial()
}
