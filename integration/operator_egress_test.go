package integration

import (
	"encoding/json"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/vishvananda/netlink"
)

// online gives a request the LAN, and the outside's resolver.
func online(t *testing.T, spec *specs.Spec) *specs.Spec {
	t.Helper()
	etc := t.TempDir()
	writeFile(t, etc+"/resolv.conf", "nameserver "+rig.Resolver)
	return binding(onLAN(spec), etc+"/resolv.conf", "/etc/resolv.conf")
}

func printed(args ...string) func() string { return func() string { return hardened(args...).Stdout } }

// saveLearned saves what hardened learn prints as a drop-in, until the test ends.
func saveLearned(t *testing.T, args ...string) string {
	t.Helper()
	text := check.OK(t, hardened(append([]string{"learn", "--name", "job"}, args...)...))
	check.NoError(t, os.MkdirAll(layout.ConfigDir+"/conf.d", 0o755))
	t.Cleanup(func() { check.NoError(t, os.RemoveAll(layout.ConfigDir+"/conf.d")) })
	writeFile(t, layout.ConfigDir+"/conf.d/learned-job.toml", text)
	return text
}

func TestAnOperatorSeesThatEgressIsNotEnforced(t *testing.T) {
	freshMonitor(t)
	metrics := freeAddress(t)
	check.NodeConfig(t, fmt.Sprintf(`monitor.metrics = %q
		selectable = ["watched"]
		profiles.watched.extends = %q
		profiles.watched.network = { unlisted = "record", allow = ["listed.example:7"] }`, metrics, rig.DefaultProfile))
	const script = "echo hello | nc listed.example 7; echo hi | nc new.example 7"
	id := start(t, online(t, probe("wait")), "--profile", "watched")
	enforced := start(t, online(t, probe("wait")))
	check.Prints(t, hardened("exec", id, "sh", "-c", script), "hello\nhi")
	check.Fails(t, hardened("exec", enforced, "sh", "-c", script), "bad address")

	const unlisted = "tcp: new.example:7, 1 connection, 3B sent, 3B received"
	check.Eventually(t, "Unlisted, and let through\n  "+unlisted, printed("why", id))
	check.Contains(t, printed("why", id)(), "Egress     not enforced", "hardened learn --name NAME "+id,
		"Reached\n  tcp: listed.example:7, 1 connection, 6B sent, 6B received")
	check.Equal(t, "denials", len(check.Verdict(t, id, record.Running).Denials), 0)
	check.Equal(t, "a warning under deny", strings.Contains(printed("why", enforced)(), "not enforced"), false)
	check.Contains(t, printed("status")(),
		"not enforced under watched\n", "2, of which 1 with egress not enforced", "watched, egress not enforced")
	check.Contains(t, printed("audit", "--container", id, "--event", "unlisted")(), "tcp: new.example:7")
	check.Eventually(t, "hardened_egress_unenforced_containers 1", scraper(metrics))
	check.Contains(t, scraper(metrics)(), "hardened_egress_unenforced_profiles 1")
	check.Equal(t, "none counted", strings.Contains(scraper(metrics)(), "hardened_egress_unlisted_total 0"), false)

	check.OK(t, hardened("delete", "--force", id))
	check.Eventually(t, "tcp: new.example:7 (1 connection, 3B sent, 3B received)",
		printed("audit", "--container", id, "--event", "end"))
	saveLearned(t, "--profile", "watched")
	check.Fails(t, hardened("learn", "--name", "job", id), "there is a group job at", "learned-job.toml")
	check.Fails(t, hardened("learn", "--name", "more", "--profile", "watched", "--since", "now"), "no record of a run")
	check.Contains(t, scraper(metrics)(),
		"hardened_egress_unenforced_containers 0", "hardened_egress_unenforced_profiles 0")
	check.Equal(t, "a warning at the end", strings.Contains(printed("status")(), "not enforced"), false)
}

// servePrivately has a name lead to a private address of the outside, where port 7007 echoes two bytes.
func servePrivately(t *testing.T, name string) {
	t.Helper()
	address := check.Must(netlink.ParseAddr("10.77.0.1/32"))(t)
	check.NoError(t, outside.Do(func() error {
		return netlink.AddrAdd(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}, address)
	}))
	route := &netlink.Route{Dst: address.IPNet, Gw: net.ParseIP(rig.Server4)}
	check.NoError(t, netlink.RouteAdd(route))
	t.Cleanup(func() { check.NoError(t, netlink.RouteDel(route)) })
	check.NoError(t, outside.Serve("7007", func(conn *net.TCPConn) { _, _ = io.CopyN(conn, conn, 2) }))
	outside.SetName(name, address.IP.String())
}

func TestWhatIsLearnedUnderRecordPassesUnderDeny(t *testing.T) {
	servePrivately(t, "intranet.example")
	script := fmt.Sprintf(`echo 1 | nc name.example 7; echo 2 | nc %s 7; echo 3 | nc intranet.example 7007
		probe connect udp datagrams.example:7; probe lookup only.example`, rig.Other4)
	for way, c := range map[string]struct {
		learns  bool
		profile string
	}{"allowlist": {false, "trial"}, "whole profile": {true, "job"}} {
		t.Run(way, func(t *testing.T) {
			check.NodeConfig(t, fmt.Sprintf(`selectable = ["trial"]
				profiles.trial = { extends = %q, learn = %v, network.unlisted = "record" }`, rig.DefaultProfile, c.learns))
			result, id := run(t, online(t, shell(script)), "--profile", "trial")
			check.Prints(t, result, "1\n2\n3\nok\nok")
			t.Log(saveLearned(t, id))

			result, id = run(t, online(t, shell(script)), "--profile", c.profile)
			check.Prints(t, result, "1\n2\n3\nok\nok")
			report := check.Verdict(t, id, record.Exited)
			if report.Unlisted != "" || len(report.Denials) > 0 {
				t.Errorf("got %+v", report)
			}
			others := fmt.Sprintf("probe lookup new.example; probe connect tcp only.example:77; probe connect tcp %s:77", rig.Other4)
			result, _ = run(t, online(t, shell(others)), "--profile", c.profile)
			check.Equal(t, "other destinations", result.Stdout, "NXDOMAIN\nEPERM\nEPERM")
		})
	}
}

// requestsPosted returns a webhook's URL, and the requests that it has been sent, each as "CONTAINER DESTINATION".
func requestsPosted(t *testing.T) (url string, posted func() string) {
	t.Helper()
	var mu sync.Mutex
	var lines strings.Builder
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var entry record.Entry
		if json.NewDecoder(r.Body).Decode(&entry) == nil && entry.Event == record.EventAsk {
			mu.Lock()
			defer mu.Unlock()
			fmt.Fprintln(&lines, entry.Container.ID, entry.Request.Destination)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, func() string {
		mu.Lock()
		defer mu.Unlock()
		return lines.String()
	}
}

func TestAnOperatorAnswersRequestsBesideAFlood(t *testing.T) {
	freshMonitor(t)
	metrics := freeAddress(t)
	webhook, posted := requestsPosted(t)
	check.NodeConfig(t, fmt.Sprintf(`monitor = { metrics = %q, webhook = %q }
		profiles.default.network = { unlisted = "ask", ask_time = "2m" }`, metrics, webhook))
	flood := start(t, online(t, shell("for i in $(seq 20); do nc h$i.example 7 & done >/dev/null 2>&1; sleep 600")))
	check.Eventually(t, "hardened_egress_waiting_requests 16", scraper(metrics))

	id := start(t, online(t, probe("wait")))
	connect := func(host string) <-chan rig.Result {
		ended := make(chan rig.Result, 1)
		go func() { ended <- hardened("exec", id, "sh", "-c", "echo hello | nc "+host+" 7") }()
		return ended
	}
	wanted, unwanted := connect("wanted.example"), connect("unwanted.example")
	check.Eventually(t, id+" wanted.example:7", posted)
	check.Eventually(t, id+" unwanted.example:7", posted)
	check.Contains(t, printed("status")(), " wanted.example:7", " unwanted.example:7", "12 more, which hardened why "+flood)
	check.Contains(t, printed("why", id)(), "hardened allow "+id+" wanted.example:7", "hardened deny "+id+" unwanted.example:7")
	check.Contains(t, scraper(metrics)(), "hardened_egress_waiting_requests 18", "hardened_egress_requests_total 18")

	check.OK(t, hardened("allow", id, "wanted.example:7"))
	check.Prints(t, <-wanted, "hello")
	check.Prints(t, hardened("deny", id, "unwanted.example:7"), id+" may not reach unwanted.example:7.")
	refused := time.Now()
	check.Fails(t, <-unwanted)
	check.Equal(t, "the echo of a refused host", (<-connect("unwanted.example")).Stdout, "")
	if waited := time.Since(refused); waited > time.Minute {
		t.Errorf("the refused connections were held for %s", waited)
	}
	asked := printed("audit", "--container", id, "--event", "ask")()
	check.Equal(t, "requests for the refused host", strings.Count(asked, "unwanted.example:7"), 1)
	check.Contains(t, scraper(metrics)(), "hardened_egress_waiting_requests 16")

	check.Contains(t, check.OK(t, hardened("deny", "--json", id, "wanted.example")), `"allowed": false`, id)
	check.Equal(t, "the echo of a host that was allowed, and then denied", (<-connect("wanted.example")).Stdout, "")
	check.Fails(t, hardened("deny", id, "https://a.example"), "not a URL")
	check.Fails(t, hardened("deny", "no-such", "a.example"), "no running container")
}
