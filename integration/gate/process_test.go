package gate

import (
	"context"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/opencontainers/runtime-spec/specs-go"
)

const chatHost = "chat.example:" + chatPort

func readProc(t *testing.T, pid, name string) string {
	t.Helper()
	return string(check.Must(os.ReadFile("/proc/" + pid + "/" + name))(t))
}

// memoryCaps returns a function that lists the files with a gate's cap, for as long as there are any.
func memoryCaps(t *testing.T, gate string) func() []string {
	_, own, _ := strings.Cut(readProc(t, gate, "cgroup"), "0::")
	return func() (files []string) {
		for _, pattern := range []string{strings.TrimSpace(own) + "/memory.max", "memory" + strings.TrimSpace(own) + "/memory.limit_in_bytes"} {
			found, _ := filepath.Glob(filepath.Join("/sys/fs/cgroup", pattern))
			files = append(files, found...)
		}
		return files
	}
}

func TestAGateStartsAtTheFirstPacketAndIsConfined(t *testing.T) {
	c := start(t, `network.allow = ["`+chatHost+`", "`+rig.Server4+`:7"]`)
	c.probes(map[string]string{"connect tcp " + rig.Server4 + ":7": "ok", "connect tcp 127.0.0.1:7": "ECONNREFUSED"})
	check.Equal(t, "gates before any name", len(c.gates()), 0)
	c.probes(map[string]string{"connect tcp " + chatHost: "ok"})
	if len(c.gates()) != 1 {
		t.Fatalf("gates: %v", c.gates())
	}
	gate, monitor := c.gates()[0], strconv.Itoa(rig.MonitorPID())
	for _, thread := range check.Must(os.ReadDir("/proc/" + gate + "/task"))(t) {
		check.Contains(t, readProc(t, gate, "task/"+thread.Name()+"/status"),
			"Uid:\t65534\t65534\t65534\t65534", "CapPrm:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")
	}
	check.Equal(t, "files in its root", len(check.Must(os.ReadDir("/proc/"+gate+"/root"))(t)), 0)
	for _, kind := range []string{"pid", "ipc", "uts", "net"} {
		if link := func(pid string) string { return check.Must(os.Readlink("/proc/" + pid + "/ns/" + kind))(t) }; link(gate) == link(monitor) {
			t.Errorf("it shares the monitor's %s namespace", kind)
		}
	}
	// The user that it runs as cannot read its memory.
	asNobody := exec.Command("cat", "/proc/"+gate+"/maps")
	asNobody.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	check.Fails(t, rig.RunCmd(asNobody), "Permission denied")

	caps := memoryCaps(t, gate)
	check.Prints(t, rig.Run("cat", caps()...), strconv.Itoa(1<<30))
	check.OK(t, hardened("delete", "--force", c.id))
	check.Equal(t, "gates and cgroups afterwards", len(c.gates())+len(caps()), 0)
}

func TestAGatesMemoryFollowsItsContainers(t *testing.T) {
	for limit, want := range map[string]int{"32MiB": 256 << 20, "200MiB": 400 << 20, "1GiB": 1 << 30} {
		c := start(t, `network.allow = ["`+chatHost+`"]`+"\nlimits.memory = '"+limit+"'")
		c.probes(map[string]string{"connect tcp " + chatHost: "ok"})
		check.Prints(t, rig.Run("cat", memoryCaps(t, c.gates()[0])()...), strconv.Itoa(want))
	}
}

func TestEgressByNameIsClosedWhileTheGateIsDown(t *testing.T) {
	c := start(t, `network.allow = ["`+chatHost+`"]`)
	conn := check.Must(c.dial(chatHost))(t)
	check.NoError(t, echoes(conn))
	standIn, gate := conn.RemoteAddr().String(), check.Must(strconv.Atoi(c.gates()[0]))(t)

	check.NoError(t, syscall.Kill(gate, syscall.SIGSTOP))
	waiting := check.Must(c.dial(standIn))(t)
	outside.Packets()
	_, _ = io.WriteString(waiting, "?")
	c.probes(map[string]string{"connect tcp " + rig.Server4 + ":" + chatPort: "EPERM"})
	check.Equal(t, "packets", outside.Packets(), 0)

	check.NoError(t, syscall.Kill(gate, syscall.SIGKILL))
	requireCut(t, conn)
	check.NoError(t, echoes(waiting)) // by the next gate, which knows the same stand-ins
	check.Contains(t, string(check.Must(os.ReadFile(layout.RecordsDir+"/audit.jsonl"))(t)), "the gate ended")
}

func TestAGateServesNoOtherContainerOfItsPod(t *testing.T) {
	owner := start(t, `network.allow = ["`+chatHost+`"]`)
	standIn := check.Must(owner.dial(chatHost))(t).RemoteAddr().String()
	port := check.OK(t, owner.sh(`echo $((0x$(awk '$4 == "0A" { print substr($2, 10) }' /proc/net/tcp)))`))
	owner.probes(map[string]string{"connect tcp 127.0.0.1:" + port: "EPERM"})

	sibling := start(t, "")
	outside.Asked()
	sibling.probes(map[string]string{"connect tcp " + standIn: "EPERM", "lookup chat.example": "NXDOMAIN"})
	// Nor one that is under no filter at all.
	check.NoError(t, fixture.LAN.Do(func() error {
		for _, host := range []string{"127.0.0.1", "::1"} {
			if conn, err := net.DialTimeout("tcp", net.JoinHostPort(host, port), 500*time.Millisecond); err == nil {
				return fmt.Errorf("it accepted a connection from %s", conn.LocalAddr())
			}
			client := dns.Client{Timeout: 500 * time.Millisecond}
			if reply, _, err := client.Exchange(new(dns.Msg).SetQuestion("chat.example.", dns.TypeA), net.JoinHostPort(host, port)); err == nil {
				return fmt.Errorf("it answered %v", reply)
			}
		}
		return nil
	}))
	check.Equal(t, "queries", outside.Queries(), 0)
}

func TestAProcessInAnotherNetworkNamespaceIsStillDenied(t *testing.T) {
	entering := func(_ *container, spec *specs.Spec) {
		all := append([]string{"CAP_SYS_ADMIN"}, rig.DockerCapabilities...)
		spec.Process.Capabilities = &specs.LinuxCapabilities{Bounding: all, Effective: all, Permitted: all}
		spec.Mounts = append(spec.Mounts, specs.Mount{Source: outside.Path, Destination: "/tmp/outside", Options: []string{"bind", "ro"}})
	}
	// From the outside's own namespace, its servers are on loopback. So the target is the node.
	listener := check.Must(net.Listen("tcp", "203.0.113.1:0"))(t)
	defer listener.Close()
	script := fmt.Sprintf("nsenter -n/tmp/outside sh -c 'nc 203.0.113.1 %d -e true && echo reached; probe lookup secret.example; probe send %s'", listener.Addr().(*net.TCPAddr).Port, listener.Addr())
	check.Contains(t, start(t, "", entering, underRunc).sh(strings.Split(script, "; probe send")[0]+"'").Stdout, "reached\nok")
	c := start(t, `permit = { capabilities = ["SYS_ADMIN"], syscalls = ["setns"], mounts = ["`+outside.Path+`"] }`, entering,
		writing("resolv.conf", "nameserver 203.0.113.1"))
	result := c.sh(script)
	check.Contains(t, result.Stderr, "Operation not permitted")
	if strings.Contains(result.Stdout, "reached") || strings.Contains(result.Stdout, "ok\n") || !strings.HasSuffix(result.Stdout, "EPERM") {
		t.Error(result)
	}
}

func TestConnectionsEndWithTheirClient(t *testing.T) {
	silent := check.Must(net.Listen("tcp", "127.0.0.1:0"))(t) // it never accepts
	defer silent.Close()
	c := start(t, fmt.Sprintf(`network = { allow = ["www.example"], roots = [%q], rules = [{ hosts = ["www.example"] }], mocks = { "mock.example:7" = %q } }`, rig.WebRoot, silent.Addr()))
	c.probes(map[string]string{"lookup www.example": "ok"})
	sockets := func() string {
		return rig.Run("sh", "-c", fmt.Sprintf("ls -l /proc/%s/fd /proc/%d/fd | grep -c socket:", c.gates()[0], rig.MonitorPID())).Stdout + " sockets"
	}
	before := sockets()
	conn := check.Must(c.dial("www.example:443"))(t)
	client := c.client(2)
	client.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	for range 20 {
		response, err := client.Get("https://www.example/endless")
		check.NoError(t, err)
		defer response.Body.Close()
	}
	check.NoError(t, conn.Close())
	check.Must(c.dial("mock.example:7"))(t)
	check.OK(t, hardened("allow", "--revoke", c.id, "mock.example"))
	check.Eventually(t, before, sockets)
}

func TestAFloodOfDeniedNamesIsSummedUp(t *testing.T) {
	c := start(t, "")
	ask := c.resolver()
	for i := range 200 {
		ask(fmt.Sprintf("n%d.example", i), dns.TypeTXT)
	}
	c.denial("further names")
	check.Eventually(t, "more than 200 denied DNS queries a second", func() string {
		for range 2000 {
			ask("n0.example", dns.TypeTXT)
		}
		return hardened("why", c.id).Stdout
	})
}
