package integration

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func auditLog(t *testing.T) []record.Entry {
	t.Helper()
	content, _ := os.ReadFile(layout.RecordsDir + "/audit.jsonl")
	var entries []record.Entry
	for line := range strings.Lines(string(content)) {
		entries = append(entries, decode[record.Entry](t, line))
	}
	return entries
}

// firstEvents are those of a container that has come to its command.
func firstEvents() string {
	if rig.IsAfterSudo {
		return "create start elevation"
	}
	return "create start"
}

// leftovers lists what there is of a container on the node.
func leftovers(id string) []string {
	var found []string
	for _, pattern := range []string{layout.Containers + "/" + id, "/sys/fs/cgroup/" + id, "/sys/fs/cgroup/*/" + id, "/sys/fs/cgroup/*/*/" + id} {
		matches, _ := filepath.Glob(pattern)
		found = append(found, matches...)
	}
	return found
}

func TestFirstCreatesStartOneMonitor(t *testing.T) {
	check.StopMonitor(t, syscall.SIGTERM)
	before, bundle := len(auditLog(t)), bundleOf(t, shell("echo ran"))
	var runs sync.WaitGroup
	for range 6 {
		id := newID(t, rig.Hardened)
		runs.Go(func() {
			// Through a pipe, which would never end if the monitor had inherited it.
			output, err := exec.Command("sh", "-c", `"$@" 5>&1`, "sh", rig.Hardened, "run", "-b", bundle, id).CombinedOutput()
			check.Equal(t, "result", fmt.Sprint(string(output), err), "ran\n<nil>")
		})
	}
	runs.Wait()
	starts := slices.DeleteFunc(auditLog(t)[before:], func(e record.Entry) bool { return e.Event != record.EventMonitor })
	check.Equal(t, "monitors started", len(starts), 1)
	for line := range strings.Lines(string(check.Must(os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", rig.MonitorPID())))(t))) {
		if strings.HasPrefix(line, "0:") || strings.Contains(line, "memory") {
			check.Contains(t, line, "/hardenedd")
		}
	}
}

func TestMonitorsSocketsAreForRootAlone(t *testing.T) {
	check.OK(t, hardened("why", start(t, probe("wait"))))
	for _, path := range []string{layout.MonitorSocket, layout.SeccompSocket, layout.RecordsDir + "/audit.jsonl"} {
		cmd := exec.Command("sh", "-c", `test -w "$0" || test -r "$0"`, path)
		check.OK(t, rig.RunCmd(cmd))
		cmd = exec.Command("sh", cmd.Args[1:]...)
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 0}}
		check.Equal(t, path, rig.RunCmd(cmd).Code, 1)
	}
}

func TestAContainerThatCannotBeRegisteredDoesNotRun(t *testing.T) {
	dir := t.TempDir()
	request := func() *specs.Spec { return binding(shell("touch /root/ran"), dir, "/root") }
	t.Run("no monitor program", func(t *testing.T) {
		check.StopMonitor(t, syscall.SIGTERM)
		alone := filepath.Join(t.TempDir(), "hardened")
		check.NoError(t, rig.CopyProgram(rig.Hardened, alone))
		check.Fails(t, rig.Run(alone, "run", "-b", bundleOf(t, request()), "alone"), "hardenedd is missing")
		check.Equal(t, "leftovers", len(leftovers("alone")), 0)
	})
	t.Run("the monitor rejects it", func(t *testing.T) {
		// The hook moves init out of the cgroup that the egress programs would be attached to.
		spec := request()
		spec.Hooks = &specs.Hooks{CreateRuntime: []specs.Hook{{Path: "/bin/sh", Args: []string{
			"sh", "-c",
			`cd /sys/fs/cgroup; cd unified 2>/dev/null; sed 's/.*"pid":\([0-9]*\).*/\1/' >hardenedd/cgroup.procs`,
		}}}}
		result, id := run(t, spec)
		check.Fails(t, result, "the monitor did not take the container", "not alone in the cgroup")
		check.Verdict(t, id, record.Refused)
		check.Equal(t, "leftovers", len(leftovers(id)), 0)
	})
	t.Run("the monitor is lost before start", func(t *testing.T) {
		id := newID(t, rig.Hardened)
		check.OK(t, hardened("create", "-b", bundleOf(t, request()), id))
		check.StopMonitor(t, syscall.SIGKILL)
		check.Fails(t, hardened("start", id), "monitor was lost")
		check.Verdict(t, id, record.MonitorLost)
	})
	if _, err := os.Stat(dir + "/ran"); err == nil {
		t.Error("a workload ran")
	}
	result, _ := run(t, request())
	check.OK(t, result)
	check.Must(os.Stat(dir + "/ran"))(t)
}

func TestNothingForbiddenBecomesPossibleWithoutTheMonitor(t *testing.T) {
	dir := t.TempDir()
	id := start(t, binding(onLAN(shell(`echo ready >/root/out; until [ -e /root/go ]; do sleep 0.05; done
		{ probe call unshare 0; probe call seccomp 1 8; probe connect tcp `+server4+`; probe send `+server6+`; probe call init_module; echo $?; } >/root/out; sleep 600`)), dir, "/root"))
	output := func() string { return rig.Run("cat", dir+"/out").Stdout }
	check.Eventually(t, "ready", output)
	check.StopMonitor(t, syscall.SIGKILL)
	outside.Packets()
	check.NoError(t, os.WriteFile(dir+"/go", nil, 0o644))
	// Under workspace the monitor hears of each exec first, so no program even starts.
	want := rig.ByProfile("ENOSYS\nENOSYS\nEPERM\nEPERM\n159", "126")
	check.Eventually(t, want, output)
	check.Equal(t, "packets", outside.Packets(), 0)
	check.Verdict(t, id, record.MonitorLost)

	// The next monitor ends what it cannot watch.
	result, _ := run(t, shell("true"))
	check.OK(t, result)
	check.Eventually(t, "stopped", func() string { return stateOf(t, id).Status })
	check.Verdict(t, id, record.MonitorLost)
	check.OK(t, hardened("audit", "verify"))
}

func TestAStoppedMonitorTakesItsContainersWithIt(t *testing.T) {
	id := start(t, probe("wait"))
	check.StopMonitor(t, syscall.SIGTERM)
	check.Eventually(t, "stopped", func() string { return stateOf(t, id).Status })
	check.Contains(t, check.Verdict(t, id, record.MonitorLost).Reason, "was stopped")
}

func TestLifecyclesLeaveNothingBehind(t *testing.T) {
	descriptors := func() string {
		return fmt.Sprintf("[%d]", len(check.Must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", rig.MonitorPID())))(t)))
	}
	check.StopMonitor(t, syscall.SIGTERM)
	result, _ := run(t, withCapability(shell("true"), "CAP_SYS_ADMIN")) // starts a monitor, and gives it no container
	check.Fails(t, result)
	check.OK(t, control(t, shell("sleep 0.1")))
	before := descriptors()
	for _, spec := range []*specs.Spec{shell("probe mount"), probe("call init_module"), rig.NewSpec(root, "nope"), binding(shell("true"), "/nowhere", "/tmp")} {
		_, id := run(t, spec)
		check.Equal(t, "leftovers", len(leftovers(id)), 0)
	}
	id := start(t, probe("wait"))
	check.OK(t, hardened("exec", id, "true"))
	if len(leftovers(id)) < 2 {
		t.Errorf("a running container has only %v", leftovers(id))
	}
	check.OK(t, hardened("delete", "--force", id))
	check.Fails(t, hardened("create", "--pid-file", "/nowhere/pid", "-b", bundleOf(t, probe("wait")), id), "/nowhere")
	check.Equal(t, "leftovers", len(leftovers(id)), 0)
	check.Equal(t, "registrations", len(check.Must(os.ReadDir(layout.Registrations))(t)), 0)
	check.Eventually(t, before, descriptors)
}

func TestAuditLogHasEachStepInOrder(t *testing.T) {
	id := start(t, probe("wait"))
	hardened("exec", id, "probe", "mount", "--password=secret")
	hardened("exec", "--cap", "CAP_SYS_ADMIN", id, "true")
	check.OK(t, hardened("update", "--pids-limit", "99", id))
	hardened("exec", id, "probe", "call", "init_module")
	check.Verdict(t, id, record.PolicyViolation)
	check.OK(t, hardened("delete", "--force", id))
	var events []string
	for _, entry := range auditLog(t) {
		if entry.Container != nil && entry.Container.ID == id {
			events = append(events, string(entry.Event))
		}
	}
	check.Equal(t, "events", strings.Join(events, " "), firstEvents()+" exec denial refusal denial update exec denial indicator kill end delete")
	check.Contains(t, check.OK(t, hardened("audit", "verify")), "intact")
	check.Equal(t, "lines with an argument", rig.Run("grep", "-c", "password=secret", layout.RecordsDir+"/audit.jsonl").Stdout, "0")
}

func TestAContainersTextStaysText(t *testing.T) {
	const hostile = "a\x1b[2J\nb"
	spec := binding(shell("true"), "/nowhere/"+hostile, "/tmp")
	spec.Annotations = map[string]string{"io.kubernetes.cri.sandbox-name": hostile, "io.kubernetes.cri.sandbox-namespace": "n"}
	result, id := run(t, spec)
	for _, text := range []string{result.Stderr, check.OK(t, hardened("why", id))} {
		check.Contains(t, text, `a\x1b[2J`)
		check.Equal(t, "escapes", strings.Count(text, "\x1b"), 0)
	}
}
