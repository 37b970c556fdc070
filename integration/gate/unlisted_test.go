package gate

import (
	"crypto/tls"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/vishvananda/netlink"
)

const (
	recording = "network.unlisted = 'record'\n"
	asking    = "network.unlisted = 'ask'\n"
)

func TestRecordLetsTheUnlistedPassAndListsIt(t *testing.T) {
	outside.SetName("inner.example", rig.LANAddress4)
	c := start(t, recording+`network.allow = ["known.example:7"]`, writing("hosts", rig.Other4+" filed.example"))
	check.OK(t, hardened("exec", "--detach", c.id, "probe", "serve", "7"))
	check.Eventually(t, "ok", func() string { return c.sh("probe connect tcp 127.0.0.1:7").Stdout })
	want := map[string]string{"lookup asked.example": "ok", "lookup gone.invalid": "NXDOMAIN"}
	rows := []string{"lookup asked.example", "failed_lookup gone.invalid", "tcp inner.example:7 privately"}
	for _, address := range []string{
		"new.example:7", "known.example:77", "filed.example:7", rig.Server4 + ":7", "[" + rig.Server6 + "]:7",
	} {
		for _, network := range []string{"tcp ", "udp "} {
			want["connect "+network+address] = "ok"
			rows = append(rows, network+address)
		}
	}
	want["connect tcp inner.example:7"], want["connect tcp known.example:7"] = "ok", "ok"
	c.probes(want)
	c.hasNoDenial()

	report := check.Verdict(t, c.id, record.Running)
	check.Equal(t, "unlisted", report.Unlisted, "record")
	var unlisted []string
	for _, row := range report.Reached {
		if row.IsUnlisted {
			unlisted = append(unlisted, describe(row)+map[bool]string{true: " privately"}[row.NeedsPrivate])
		}
	}
	slices.Sort(unlisted)
	slices.Sort(rows)
	check.Equal(t, "unlisted rows", strings.Join(unlisted, "\n"), strings.Join(rows, "\n"))
}

func TestRecordKeepsTheNodeAndTheOtherLayersClosed(t *testing.T) {
	const node, later = "203.0.113.1", "192.0.2.77"
	listener := check.Must(net.Listen("tcp", ":0"))(t)
	(&testServer{t: t, accepted: make(chan *net.TCPConn, 64)}).serve(listener, func(conn net.Conn) {
		_, _ = conn.Write([]byte("the node"))
		_ = conn.Close()
	})
	at := func(host string) string { return fmt.Sprint(host, ":", listener.Addr().(*net.TCPAddr).Port) }
	outside.SetName("node.example", node)
	outside.SetName("node.internal", node)
	outside.SetName("resolver.example", "127.0.0.11")
	control := start(t, "", underRunc)
	c := start(t, recording+`network.deny = ["bad.example", "filed.example", "`+rig.Server4+`:77"]
		network.mocks = { "bank.example:80" = "127.0.0.1:1" }`, writing("hosts", rig.Other4+" filed.example"))
	loopback, added := check.Must(netlink.LinkByName("lo"))(t), check.Must(netlink.ParseAddr(later+"/32"))(t)
	check.NoError(t, netlink.AddrAdd(loopback, added))
	t.Cleanup(func() { check.NoError(t, netlink.AddrDel(loopback, added)) })
	check.Eventually(t, "EPERM", func() string { return c.say(at(later)) })

	for host, outcome := range map[string]string{
		node: "EPERM", later: "EPERM", "[2001:db8::1]": "EPERM", "node.example": "NXDOMAIN", "node.internal": "NXDOMAIN",
	} {
		check.Equal(t, "the control's "+host, control.say(at(host)), "the node")
		check.Equal(t, host, c.say(at(host)), outcome)
	}
	outside.Asked()
	c.probes(map[string]string{
		"lookup bad.example": "NXDOMAIN", "connect tcp " + rig.Server4 + ":77": "EPERM", "mount": "EPERM",
		"connect tcp bank.example:7":                    "ECONNRESET",
		"connect tcp [64:ff9b::" + rig.Server4 + "]:77": "EPERM", "send [2001:db8::]:7": "EPERM",
		"connect tcp filed.example:7": "EPERM", "send 224.0.0.1:7": "EPERM", "connect tcp 127.0.0.11:80": "EPERM",
	})
	check.Equal(t, "queries", outside.Queries(), 0)
	c.probes(map[string]string{"lookup resolver.example": "NXDOMAIN"})
}

func TestRecordNotesAConnectionThatNamesAnotherHost(t *testing.T) {
	const other = "GET / HTTP/1.1\r\nHost: other.example\r\n\r\n"
	c := start(t, recording+`network.rules = [{ hosts = ["ruled.example"] }]`)
	check.Contains(t, c.say("ruled.example:80", other), "403 Forbidden")
	check.Contains(t, c.say("backend.example:80", other), "hello from other.example")
	check.Contains(t, c.say("proxy.example:80", strings.Replace(other, "/", "http://other.example/", 1)), "200 OK")
	check.Contains(t, fetch(c.client(2), "GET http://grpc.example/", "Host: other.example"), " 200 ")
	shared := tls.Client(check.Must(c.dial("shared.example:443"))(t),
		&tls.Config{ServerName: "other.example", RootCAs: c.roots()})
	check.NoError(t, shared.Handshake())
	check.Contains(t, c.say("binary.example:80", "\x00\x01\r\n\r\n"), "400 Bad Request")
	check.Contains(t, fetch(c.client(1), "GET http://www.example/"), " 200 ")

	var needy []string
	for _, row := range check.Verdict(t, c.id, record.Running).Reached {
		if row.NeedsUnchecked {
			needy = append(needy, strings.Split(row.Destination, ".")[0])
		}
	}
	check.Equal(t, "what needs unchecked", strings.Join(needy, " "), "backend proxy grpc shared binary")
}

func TestRecordDoesNotOpenTheNodesLoopback(t *testing.T) {
	listener := check.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	port := listener.Addr().(*net.TCPAddr).Port
	outside.SetName("loop.example", "127.0.0.1")
	onTheNode := func(_ *container, spec *specs.Spec) {
		spec.Linux.Namespaces = slices.DeleteFunc(spec.Linux.Namespaces, func(n specs.LinuxNamespace) bool {
			return n.Type == specs.NetworkNamespace
		})
	}
	control := start(t, "", onTheNode, underRunc)
	c := start(t, recording+"permit.host_namespaces = ['network']", onTheNode)
	for host, outcome := range map[string]string{"127.0.0.1": "EPERM", "0.0.0.0": "EPERM", "loop.example": "NXDOMAIN"} {
		check.Must(control.dial(fmt.Sprint(host, ":", port)))(t)
		check.Equal(t, host, c.say(fmt.Sprint(host, ":", port)), outcome)
	}
	c.probes(map[string]string{"connect tcp new.example:7": "ok"})
}

func TestASearchDomainDoesNotGetRoundADenial(t *testing.T) {
	for _, service := range []string{"db", "cache"} {
		outside.SetName(service+".prod.svc.cluster.local", rig.Other4)
		outside.SetName(service + ".prod")
	}
	pod := writing("resolv.conf", "search svc.cluster.local\nnameserver "+rig.Resolver+"\noptions ndots:5")
	start(t, recording, pod).probes(map[string]string{"connect tcp db.prod:7": "ok", "connect udp cache.prod.:7": "ok"})
	c := start(t, recording+`network.deny = ["db.prod.svc.cluster.local", "cache.prod.svc.cluster.local:7"]`, pod)
	outside.Asked()
	c.probes(map[string]string{
		"connect tcp db.prod:7": "NXDOMAIN", "connect tcp db.prod.:7": "NXDOMAIN", "connect tcp cache.prod.:77": "ok",
		"connect tcp cache.prod.:7": "ECONNRESET", "connect udp cache.prod.:7": "EPERM",
	})
	check.Equal(t, "sent upstream", slices.Contains(outside.Asked(), "db.prod.svc.cluster.local"), false)
}

func TestAnAnswerDoesNotOpenAPrivateAddress(t *testing.T) {
	outside.SetName("inner.example", rig.LANAddress4)
	c := start(t, asking)
	check.OK(t, hardened("exec", "--detach", c.id, "probe", "serve", "7"))
	held := c.hold("inner.example:7")
	check.Fails(t, hardened("allow", c.id, "inner.example"), "it waits for inner.example:7")
	check.OK(t, hardened("allow", "--revoke", c.id, "inner.example"))
	check.OK(t, hardened("allow", c.id, "inner.example:7"))
	check.Equal(t, "the outcome", <-held, "ECONNRESET")
	check.Equal(t, "reached", len(check.Verdict(t, c.id, record.Running).Reached), 0)
	check.Contains(t, hardened("why", c.id).Stdout, "private address", "hardened allow "+c.id+" inner.example:7")
	check.OK(t, hardened("allow", c.id, "inner.example:7"))
	c.probes(map[string]string{"connect tcp inner.example:7": "ok"})
}

// hold starts a connection, and returns once it waits. The result is what the probe prints.
func (c *container) hold(address string) <-chan string {
	c.t.Helper()
	outcome := make(chan string, 1)
	go func() { outcome <- c.sh("probe connect tcp " + address).Stdout }()
	check.Eventually(c.t, address, c.waiting)
	return outcome
}

func (c *container) waiting() string {
	var destinations []string
	for _, request := range check.Verdict(c.t, c.id, record.Running).Waiting {
		destinations = append(destinations, request.Destination)
	}
	return strings.Join(destinations, " ")
}

func TestAskHoldsAConnectionForTheAnswer(t *testing.T) {
	c := start(t, asking+`network.allow = ["known.example:7"]`)
	for _, hosts := range [][2]string{{"yes.example", "no.example"}, {rig.Server4, rig.Other4}} {
		yes, no := hosts[0]+":7", hosts[1]+":7"
		outside.Asked()
		outside.Packets()
		released, refused := c.hold(yes), c.hold(no)
		signalMonitor(t, syscall.SIGKILL)
		check.Equal(t, "after a crash", c.waiting(), yes+" "+no)
		check.Equal(t, "packets", outside.Packets(), 0)

		check.OK(t, hardened("allow", c.id, yes))
		check.Equal(t, yes, <-released, "ok")
		check.OK(t, hardened("deny", c.id, hosts[1]))
		check.Equal(t, no, <-refused, "ECONNREFUSED")
		check.Contains(t, c.denial(no).Hint, "the operator denied it")

		signalMonitor(t, syscall.SIGKILL)
		again := c.sh("probe connect tcp " + no).Stdout
		check.Equal(t, "remembered: "+again, again == "NXDOMAIN" || again == "EPERM", true)
		check.Equal(t, "waiting", c.waiting(), "")
		check.Equal(t, "sent upstream", slices.Contains(outside.Asked(), hosts[1]), false)
		check.OK(t, hardened("allow", c.id, no))
		c.probes(map[string]string{"connect tcp " + no: "ok", "connect tcp known.example:7": "ok"})
	}
	c.probes(map[string]string{"connect tcp 203.0.113.1:7": "EPERM", "connect udp new.example:7": "EPERM"})
}

func TestAnUnansweredRequestIsDenied(t *testing.T) {
	c := start(t, asking+"network.ask_time = '2s'")
	outside.Packets()
	check.Equal(t, "the outcome", <-c.hold("secret.example:7"), "ECONNREFUSED")
	check.Equal(t, "waiting", c.waiting(), "")
	check.Contains(t, c.denial("secret.example:7").Hint, `"secret.example:7"`)
	c.sh("nslookup -type=TXT secret.example")
	check.Equal(t, "packets", outside.Packets(), 0)
	check.Equal(t, "reached", len(check.Verdict(t, c.id, record.Running).Reached), 0)
}

func TestARequestThatOutlastsItsContainerIsADenial(t *testing.T) {
	c := start(t, asking)
	c.hold("slow.example:7")
	c.hold(rig.Server4 + ":7")
	check.OK(t, hardened("delete", "--force", c.id))
	check.Contains(t, hardened("why", "--fix", c.id).Stdout, `"slow.example:7"`, `"`+rig.Server4+`:7"`)
}

func TestWhatIsHeldIsBounded(t *testing.T) {
	const requests, connections = 16, 64
	const profile = asking + `network.allow = ["known.example:7"]`
	flooder, other := start(t, profile), start(t, profile)
	for i := range requests {
		flooder.hold(fmt.Sprintf("n%d.example:7", i))
	}
	flooder.hasNoDenial()
	flooder.probes(map[string]string{"connect tcp more.example:7": "ECONNREFUSED", "connect tcp known.example:7": "ok"})
	flooder.denial("more than 16 destinations")
	check.OK(t, hardened("deny", flooder.id, "n0.example"))
	flooder.hold("later.example:7")

	script := "for i in $(seq %d); do nc one.example 7 -e true && echo ok & done 2>&1 | tee /tmp/outcomes"
	outcomes := make(chan string, 1)
	go func() { outcomes <- other.sh(fmt.Sprintf(script, connections+1)).Stdout }()
	check.Eventually(t, "refused", func() string { return other.sh("cat /tmp/outcomes").Stdout })
	other.denial("more than 64 connections that wait")
	check.Contains(t, hardened("status").Stdout, "one.example:7")
	check.OK(t, hardened("allow", other.id, "one.example:7"))
	check.Equal(t, "released", strings.Count(<-outcomes, "ok"), connections)
	other.hold("two.example:7")
}
