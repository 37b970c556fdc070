package integration

import (
	"errors"
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// freshMonitor runs a new monitor until the test ends. It has a /dev of its own, whose log is the socket that is returned.
func freshMonitor(t *testing.T) net.PacketConn {
	t.Helper()
	check.StopMonitor(t, syscall.SIGTERM)
	dev := check.Must(os.MkdirTemp("/run", "dev"))(t) // the test's own folder is too long for a socket
	systemLog := check.Must(net.ListenPacket("unixgram", dev+"/log"))(t)
	cmd := exec.Command("sh", "-ec", `touch "$0/null"; mount --bind /dev/null "$0/null"; mount --rbind "$0" /dev; exec "$1"`,
		dev, rig.Monitor)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	monitor := check.Must(rig.StartDaemon(cmd, func() error {
		if rig.MonitorPID() == 0 {
			return errors.New("no monitor is listening")
		}
		return nil
	}))(t)
	t.Cleanup(func() {
		monitor.Stop()
		check.NoError(t, errors.Join(systemLog.Close(), os.RemoveAll(dev)))
	})
	return systemLog
}

func nodeStatus(t *testing.T) hooks.NodeStatus {
	t.Helper()
	return decode[hooks.NodeStatus](t, check.OK(t, hardened("status", "--json")))
}

// attemptEscape runs a container that raises a critical indicator, and returns its id once it is dead.
func attemptEscape(t *testing.T) string {
	t.Helper()
	_, id := run(t, probe("call init_module"))
	check.Verdict(t, id, record.PolicyViolation)
	return id
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener := check.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	return listener.Addr().String()
}

// scraper returns the metrics, or why there are none.
func scraper(address string) func() string {
	return func() string {
		response, err := http.Get("http://" + address + "/metrics")
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
}

// monitorNotes returns what the monitor has said of itself from now on.
func monitorNotes() func() string {
	since := time.Now().Format(time.RFC3339Nano)
	return func() string { return hardened("audit", "--event", "monitor", "--since", since).Stdout }
}

func TestStatusStartsNoMonitor(t *testing.T) {
	check.StopMonitor(t, syscall.SIGTERM)
	check.Contains(t, check.OK(t, hardened("status")), "not running")
	check.Contains(t, check.OK(t, hardened("status", "--json")), `"pid": null`, `"containers": []`)
	check.Equal(t, "monitor", rig.MonitorPID(), 0)
}

func TestStatusShowsRunningContainersAndTheNodesIndicators(t *testing.T) {
	freshMonitor(t)
	before := nodeStatus(t)
	id := start(t, probe("wait"), config(t, "[profiles.default.limits]\nwall_time = '1h'")...)
	attemptEscape(t)
	status := nodeStatus(t)
	if status.Monitor.PID == nil || len(status.Containers) != 1 {
		t.Fatalf("got %+v", status)
	}
	check.Equal(t, "pid", *status.Monitor.PID, rig.MonitorPID())
	check.Equal(t, "container", status.Containers[0].ID, id)
	check.Equal(t, "critical indicators", status.Indicators["critical"], before.Indicators["critical"]+1)
	check.Contains(t, check.OK(t, hardened("status")), id, rig.DefaultProfile, "low", "/512MiB", "wall_time ", "/1h0m0s")
}

func TestAuditListsAndFollowsEachKindOfEvent(t *testing.T) {
	freshMonitor(t)
	id := start(t, probe("wait"))
	output := check.Must(os.Create(filepath.Join(t.TempDir(), "followed")))(t)
	defer output.Close()
	follower := exec.Command(rig.Hardened, "audit", "--follow", "--container", id)
	follower.Stdout = output
	check.NoError(t, follower.Start())
	defer func() { _, _ = follower.Process.Kill(), follower.Wait() }()
	followed := func() string { return strings.TrimSpace(string(check.Must(os.ReadFile(output.Name()))(t))) }
	check.Eventually(t, "start", followed)

	hardened("exec", id, "probe", "mount")
	hardened("exec", "--cap", "CAP_SYS_ADMIN", id, "true")
	hardened("exec", id, "probe", "call", "init_module")
	check.Verdict(t, id, record.PolicyViolation)
	check.OK(t, hardened("delete", "--force", id))
	check.Eventually(t, "delete", followed)
	check.Prints(t, hardened("audit", "--container", id), followed())

	events := func(filters ...string) string {
		var names []string
		for line := range strings.Lines(check.OK(t, hardened(append([]string{"audit", "--json", "--container", id}, filters...)...))) {
			names = append(names, string(decode[record.Entry](t, line).Event))
		}
		return strings.Join(names, " ")
	}
	check.Equal(t, "all", events(), firstEvents()+" exec denial refusal denial exec denial indicator kill end delete")
	check.Equal(t, "by event", events("--event", "kill,create"), "create kill")
	check.Equal(t, "by severity", events("--severity", "high"), "indicator")
	check.Equal(t, "the last", events("-n", "2", "--since", "1h"), "end delete")
	check.Equal(t, "from now", events("--since", "now"), "")
	check.Contains(t, followed(), "syscall: mount", "CAP_SYS_ADMIN", "privilege_escalation (critical)")
}

func TestTheSystemLogShowsACutTail(t *testing.T) {
	systemLog := freshMonitor(t)
	attemptEscape(t)
	check.StopMonitor(t, syscall.SIGTERM)
	entries := auditLog(t)
	head := fmt.Sprint(entries[len(entries)-1].Sequence, ":", entries[len(entries)-1].Hash)
	var logged string
	check.NoError(t, systemLog.SetDeadline(time.Now().Add(rig.Patience())))
	for message := make([]byte, 256); !strings.Contains(logged, head); {
		size, _, err := systemLog.ReadFrom(message)
		check.NoError(t, err)
		logged += string(message[:size])
	}
	verifyAgainstLog := func() rig.Result {
		cmd := exec.Command(rig.Hardened, "audit", "verify", "--heads", "-")
		cmd.Stdin = strings.NewReader(logged)
		return rig.RunCmd(cmd)
	}
	check.Contains(t, check.OK(t, verifyAgainstLog()), "intact", head)

	path := layout.RecordsDir + "/audit.jsonl"
	whole := check.Must(os.ReadFile(path))(t)
	defer func() { check.NoError(t, os.WriteFile(path, whole, 0o600)) }()
	lines := slices.Collect(strings.Lines(string(whole)))
	check.NoError(t, os.WriteFile(path, []byte(strings.Join(lines[:len(lines)-3], "")), 0o600))
	check.OK(t, hardened("audit", "verify"))
	check.Fails(t, hardened("audit", "verify", "--head", head), "cut short")
	check.Fails(t, verifyAgainstLog())
}

func TestMetricsFollowTheConfigWithNoRestart(t *testing.T) {
	freshMonitor(t)
	id, first, second := start(t, probe("wait")), freeAddress(t), freeAddress(t)
	check.Contains(t, scraper(first)(), "connection refused")
	attemptEscape(t)
	run(t, withCapability(shell("true"), "CAP_SYS_ADMIN"))

	check.NodeConfig(t, fmt.Sprintf("monitor.metrics = %q", first))
	check.Eventually(t, "hardened_", scraper(first))
	check.Contains(t, scraper(first)(),
		`hardened_containers{profile="`+rig.DefaultProfile+`",risk="low"} 1`, `hardened_denials_total{kind="syscall"} 1`,
		`hardened_verdicts_total{verdict="policy_violation"} 1`, `hardened_verdicts_total{verdict="refused"} 1`,
		`hardened_indicators_total{pattern="privilege_escalation",severity="critical"} 1`,
		"hardened_refusals_total 1", "hardened_kills_total 1", "hardened_webhook_failures_total 0")

	notes, taken := monitorNotes(), check.Must(net.Listen("tcp", second))(t)
	check.NodeConfig(t, fmt.Sprintf("monitor.metrics = %q", second))
	check.Eventually(t, "the metrics are not served", notes)
	check.Contains(t, scraper(first)(), "connection refused")
	check.NoError(t, taken.Close())
	check.Eventually(t, "hardened_kills_total 1", scraper(second))

	check.NodeConfig(t, "")
	check.Eventually(t, "connection refused", scraper(second))
	check.Verdict(t, id, record.Running)
}

func TestABadConfigLeavesTheMonitorAsItWas(t *testing.T) {
	notes, good, untrusted := monitorNotes(), freeAddress(t), freeAddress(t)
	check.NodeConfig(t, "")
	writeFile(t, layout.ConfigFile, "[monitor]\nmetrix = ''") // a rerun's config would move the line
	freshMonitor(t)
	check.Eventually(t, `config.toml:2: monitor.metrix: unknown key; the nearest valid key is "metrics"`, notes)
	check.NodeConfig(t, fmt.Sprintf("monitor.metrics = %q", good))
	check.Eventually(t, "hardened_", scraper(good))

	check.NoError(t, os.Chmod(layout.ConfigFile, 0o666))
	defer func() { check.NoError(t, os.Chmod(layout.ConfigFile, 0o644)) }()
	check.NodeConfig(t, fmt.Sprintf("monitor.metrics = %q", untrusted))
	check.Eventually(t, "writable by others than root", notes)
	time.Sleep(1500 * time.Millisecond) // until it has looked again
	check.Contains(t, scraper(good)(), "hardened_")
	check.Contains(t, scraper(untrusted)(), "connection refused")
	check.Equal(t, "complaints", strings.Count(notes(), "writable by others"), 1)
}

func TestTheWebhookGetsIndicatorsWithATokenThatNoContainerCanMount(t *testing.T) {
	freshMonitor(t)
	posts := make(chan string, 8)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- fmt.Sprintln(r.Method, r.URL, r.Header.Get("Content-Type"), r.Header.Get("Authorization"), string(body))
	}))
	defer server.Close()
	dir := t.TempDir()
	check.NoError(t, os.WriteFile(dir+"/token", []byte("hush\n"), 0o600))
	result, _ := run(t, binding(shell("cat /root/token"), dir, "/root"))
	check.Prints(t, result, "hush")

	check.NodeConfig(t, fmt.Sprintf("[monitor]\nwebhook = '%s/alerts'\nwebhook_token_file = '%s/token'", server.URL, dir))
	id := attemptEscape(t)
	select {
	case post := <-posts:
		line := check.OK(t, hardened("audit", "--json", "--container", id, "--event", "indicator"))
		check.Equal(t, "post", post, fmt.Sprintf("POST /alerts application/json Bearer hush {\"node\":%q,%s\n", check.Must(os.Hostname())(t), line[1:]))
	case <-time.After(rig.Patience()):
		t.Fatal("nothing was posted")
	}
	result, _ = run(t, binding(shell("cat /root/token"), dir, "/root"))
	check.Fails(t, result, "refused", dir+"/token")
}

func TestAStalledWebhookDelaysNoKill(t *testing.T) {
	freshMonitor(t)
	answering := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-answering
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	notes, address := monitorNotes(), freeAddress(t)
	check.NodeConfig(t, fmt.Sprintf("monitor = { metrics = %q, webhook = '%s/hush' }", address, server.URL))
	func() {
		defer close(answering)
		attemptEscape(t)
		attemptEscape(t)
		check.Eventually(t, "hardened_kills_total 2", scraper(address))
		check.Contains(t, scraper(address)(), "hardened_webhook_failures_total 0")
	}()
	check.Eventually(t, "hardened_webhook_failures_total 2", scraper(address))
	check.Eventually(t, "did not reach the webhook: the server answered with status 403", notes)
}
