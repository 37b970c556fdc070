package lastingegress

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/policy"
	"hardened/sandbox/client"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

func TestASandboxReachesWhatIsAllowedAndNoMore(t *testing.T) {
	outside.SetName("six.example", rig.Server6)
	outside.SetName("moved.example", rig.Other4)
	configure(t, `network.allow = [
			"web.example", "echo.example:7", "six.example:7", "moved.example:7", "echo.example:1",
			"`+rig.Server4+`:77", "[`+rig.Server6+`]:70-80", "`+rig.Other4+`:77",
		]
		network.may_request = ["*.example.net:7"]
		[[exceptions.test.sandbox]]
		network.allow = ["excepted.example:7"]`)
	s := create(t, client.Spec{Allow: []string{"asked.example.net:7"}, Deny: []string{rig.Other4}})
	check.Equal(t, "gates before any traffic", s.gates(), "0")
	// These come first, since the end of an allowed connection would count as a packet.
	outside.Packets()
	s.probes(map[string]string{
		"lookup other.example.net": "NXDOMAIN", "connect tcp " + rig.Server4 + ":7": "EPERM",
		"connect udp " + rig.Server4 + ":77": "EPERM", "connect udp [" + rig.Server6 + "]:77": "ENETUNREACH",
		"connect tcp " + rig.Other4 + ":77": "ECONNREFUSED",
	})
	check.Equal(t, "packets", outside.Packets(), 0)

	s.probes(map[string]string{
		"connect tcp echo.example:7": "ok", "connect tcp six.example:7": "ok", "connect tcp excepted.example:7": "ok",
		"connect tcp asked.example.net:7": "ok", "connect tcp " + rig.Server4 + ":77": "ok",
		"connect tcp [" + rig.Server6 + "]:77": "ok", "connect tcp echo.example:1": "ECONNREFUSED",
	})
	check.Contains(t, s.sh("curl -sS4 --cacert root.pem https://web.example"), "hello from web.example")
	check.Contains(t, s.sh("getent ahostsv4 web.example"), "198.18.") // it asks only if it has an IPv4 address

	s.probes(map[string]string{"lookup moved.example": "NXDOMAIN", "connect udp echo.example:7": "EPERM"})
	check.Contains(t, s.sh("curl -sS -H 'Host: b.example' web.example"), "the request names another host")
	s.denied("other.example.net", `[[exceptions.test.sandbox]] with network.allow = ["other.example.net"]`)
	s.denied(rig.Server4+":7 (tcp)", `network.allow = ["`+rig.Server4+`:7"]`)
	s.denied(rig.Server4+":77 (udp)", "only TCP and DNS leave a lasting sandbox")
	s.denied("echo.example:7 (udp)", "only TCP and DNS leave a lasting sandbox")
	s.denied("moved.example", "among the hosts to deny")
	for _, destination := range []string{"echo.example:7", rig.Server4 + ":77"} {
		isCounted := func(row record.Traffic) bool { return row.Destination == destination && row.SentBytes == 6 }
		reached := check.Must(s.Report(t.Context()))(t).Reached
		check.Equal(t, fmt.Sprint(destination, " is among ", reached), slices.ContainsFunc(reached, isCounted), true)
	}

	other := create(t, client.Spec{})
	other.probes(map[string]string{"lookup asked.example.net": "NXDOMAIN", "connect tcp moved.example:7": "ok"})
	for _, mode := range []policy.NetworkMode{policy.NetworkLocalhostOnly, policy.NetworkBlocked} {
		create(t, client.Spec{Network: mode}).probes(map[string]string{"connect tcp " + rig.Server4 + ":77": "EPERM"})
	}
	_, err := try(t, client.Spec{Allow: []string{"else.example"}})
	check.Contains(t, fmt.Sprint(err), `network.may_request = ["else.example"]`)
}

func TestLoopbackIsTheSandboxsOwnAndTheNodeNeedsAnEntry(t *testing.T) {
	port := ":" + echoOnNode(t)
	outside.SetName("loop.internal", "127.0.0.1")
	outside.SetName("node.internal", node)
	outside.SetName("node.example", node)
	configure(t, strings.ReplaceAll(`network.unlisted = "record"
		network.allow = ["loop.internal:P", "node.internal:P", "node.example:P", "127.0.0.1:P"]
		network.mocks = { "mock.example:7" = "127.0.0.1:P" }`, ":P", port))
	s := create(t, client.Spec{})
	s.probes(map[string]string{
		"connect tcp mock.example:7": "ok", "connect tcp node.internal" + port: "ok",
		"connect tcp unlisted.example:7": "ok", "connect tcp " + rig.Server4 + ":7": "ok",
		"connect tcp loop.internal" + port: "ECONNREFUSED", "connect tcp 127.0.0.1" + port: "ECONNREFUSED",
		"lookup node.example": "NXDOMAIN", "connect tcp " + node + port: "EPERM",
	})
	check.Contains(t, hardened("why", s.ID).Stdout, "unlisted.example:7", rig.Server4+":7")
	check.Must(s.Background(t.Context(), shell("./probe serve "+port[1:])))(t)
	check.Eventually(t, "ok", func() string { return s.sh("./probe connect tcp loop.internal" + port) })
	s.probes(map[string]string{"connect udp 127.0.0.1" + port: "ok"})
}

func TestAResolverOnTheNodesLoopbackIsAsked(t *testing.T) {
	var records []dns.RR
	for i := range 40 { // too many for a datagram
		records = append(records, check.Must(dns.NewRR(fmt.Sprintf("far.example. 0 A %s ; %d", rig.Other4, i)))(t))
	}
	answer := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply := new(dns.Msg).SetReply(query)
		_, reply.Truncated = w.RemoteAddr().(*net.UDPAddr)
		if !reply.Truncated && query.Question[0].Qtype == dns.TypeA {
			reply.Answer = records
		}
		_ = w.WriteMsg(reply)
	})
	for _, server := range []*dns.Server{
		{PacketConn: check.Must(net.ListenPacket("udp", "127.0.0.53:53"))(t), Handler: answer},
		{Listener: check.Must(net.Listen("tcp", "127.0.0.53:53"))(t), Handler: answer},
	} {
		go func() { _ = server.ActivateAndServe() }()
		t.Cleanup(func() { _ = server.Shutdown() })
	}
	check.NodeFile(t, "/etc/resolv.conf", "nameserver 127.0.0.53\n")
	for resolvers, queries := range map[string]bool{"": false, "network.resolvers = ['" + rig.Resolver + "']": true} {
		configure(t, "network.allow = ['far.example:7']\n"+resolvers)
		outside.Asked()
		create(t, client.Spec{}).probes(map[string]string{"connect tcp far.example:7": "ok"})
		check.Equal(t, "the outside's resolver was asked", outside.Queries() > 0, queries)
	}
}

func TestNamesGoThroughTheProxy(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, "the proxy got ", r.URL)
	}))
	defer proxy.Close()
	configure(t, `network.allow = ["web.example", "`+rig.Server4+`"]`+"\nnetwork.proxy = '"+proxy.URL+"'")
	s := create(t, client.Spec{})
	outside.Packets()
	check.Contains(t, s.sh("curl -sS web.example"), "the proxy got http://web.example")
	check.Equal(t, "packets", outside.Packets(), 0)
	check.Contains(t, s.sh("curl -sS "+rig.Server4), "hello from")
}

func TestTheOperatorAnswersAndChangesTheRules(t *testing.T) {
	configure(t, `network.unlisted = "ask"`)
	s := create(t, client.Spec{})
	answers := [][3]string{
		{"allow", "yes.example:7", "ok"},
		{"deny", "no.example:7", "ECONNREFUSED"},
		{"allow", rig.Server4 + ":7", "ok"},
		{"deny", rig.Other4 + ":7", "ECONNREFUSED"},
	}
	// All wait before any is answered, since the end of an allowed connection would count as a packet.
	outside.Packets()
	var outcomes []chan string
	for _, answer := range answers {
		outcome := make(chan string, 1)
		outcomes = append(outcomes, outcome)
		go func() { outcome <- s.sh("./probe connect tcp " + answer[1]) }()
		check.Eventually(t, answer[1], func() (waiting string) {
			for _, request := range check.Must(s.Report(t.Context()))(t).Waiting {
				waiting += request.Destination
			}
			return waiting
		})
	}
	check.Equal(t, "packets while they wait", outside.Packets(), 0)
	for i, answer := range answers {
		check.Contains(t, check.OK(t, hardened("sandbox", "report", s.ID)), "held: "+answer[1])
		check.OK(t, hardened(answer[0], s.ID, answer[1]))
		check.Equal(t, answer[1], <-outcomes[i], answer[2])
	}
}

func TestConnectionsOutlastTheMonitorUntilTheyAreDenied(t *testing.T) {
	configure(t, `network.allow = ["stream.example:9", "`+rig.Other4+`:9", "echo.example:7"]`)
	s := create(t, client.Spec{})
	const script = `trap '' PIPE; exec 3<>/dev/tcp/%s/9
		while read -r line && echo "$line" >&3 && read -r back <&3; do echo "$back" >%[1]s; done; echo cut >%[1]s`
	pids := map[string]int{}
	for _, host := range []string{"stream.example", rig.Other4} {
		command := shell(fmt.Sprintf(script, host))
		command.HasStdin = true
		pids[host] = check.Must(s.Background(t.Context(), command))(t).PID
	}
	say := func(host, line, want string) {
		check.NoError(t, s.Input(t.Context(), pids[host], []byte(line+"\n")))
		check.Eventually(t, want, func() string { return s.sh("cat " + host) })
	}
	for host := range pids {
		say(host, "one.", "one.")
	}
	check.CrashMonitor(t)
	s.probes(map[string]string{"connect tcp echo.example:7": "ok"})
	for _, host := range []string{"stream.example", rig.Other4} { // the name is at another address
		say(host, "two.", "two.")
		check.OK(t, hardened("deny", s.ID, host))
		say(host, "three.", "cut")
	}
}

func TestTheUploadBudgetHolds(t *testing.T) {
	configure(t, `network.allow = ["web.example"]`+"\nlimits.upload = '1MiB'")
	s := create(t, client.Spec{})
	const upload = "head -c 600K /dev/zero | curl -sS -H Expect: --data-binary @- web.example"
	check.Contains(t, s.sh(upload), "hello")
	s.sh(upload + "; " + upload)
	check.Verdict(t, s.ID, record.UploadExceeded)
}
