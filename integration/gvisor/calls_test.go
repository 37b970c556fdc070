package gvisor

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/syscalls"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

func reportedCalls(areFatal bool) (names []string) {
	for _, name := range syscalls.Arch(runtime.GOARCH).All() {
		if syscalls.IsReportedByGvisor(name, nil) && syscalls.IsFatal(name) == areFatal {
			names = append(names, name)
		}
	}
	return names
}

func TestEveryReportedCallFailsAndIsRecorded(t *testing.T) {
	check.UnderGvisor(t)
	check.NodeConfig(t, "profiles.default.detection.patterns = 100")
	names := reportedCalls(false)
	id, result := run(t, shell(t, "for call in "+strings.Join(names, " ")+"; do probe call $call; done"))
	outcomes, report := strings.Fields(check.OK(t, result)), check.Verdict(t, id, record.Exited)
	for i, name := range names {
		if outcomes[i] == "ok" || timesDenied(report, name) != 1 {
			t.Errorf("%s gave %s, and was recorded %d times", name, outcomes[i], timesDenied(report, name))
		}
	}
	check.Equal(t, "denials", len(report.Denials), len(names))
	check.Contains(t, fmt.Sprint(report.Indicators), "syscall_abuse", "timing_attack")
}

func TestEveryFatalCallKillsTheContainer(t *testing.T) {
	check.UnderGvisor(t)
	for _, name := range reportedCalls(true) {
		// It exits as soon as it has made the call, with 0.
		id, result := run(t, rig.NewSpec(fixture.Root, "probe", "call", name))
		check.Equal(t, "exit code", result.Code, 137)
		check.Contains(t, check.Verdict(t, id, record.PolicyViolation).Reason, name)
	}
}

func TestAFloodIsCountedAndHidesNothing(t *testing.T) {
	check.UnderGvisor(t)
	id, _ := run(t, shell(t, "TIMES=5000 probe call bpf & TIMES=5000 probe call bpf; wait; probe survive call init_module"))
	check.Equal(t, "calls", timesDenied(check.Verdict(t, id, record.PolicyViolation), "bpf"), 10000)
}

func TestTheFilterHoldsForTheFirstProcessAndForExecs(t *testing.T) {
	check.UnderGvisor(t)
	script := fmt.Sprintf("probe call unshare %d; probe call ptrace -1; probe call sync", unix.CLONE_FILES)
	check.NodeConfig(t, "profiles.default.permit.syscalls = ['unshare', 'ptrace']")
	_, result := run(t, shell(t, script))
	check.Prints(t, result, "ok\nESRCH\nok")

	check.NodeConfig(t, "")
	spec := shell(t, "{ "+script+"; } >/first; sleep 600")
	spec.Linux.Seccomp = &specs.LinuxSeccomp{DefaultAction: specs.ActAllow, Syscalls: []specs.LinuxSyscall{
		{Names: []string{"sync"}, Action: specs.ActErrno, ErrnoRet: new(uint(unix.ENOSPC))},
	}}
	id := start(t, spec)
	const want = "EPERM\nEPERM\nENOSPC"
	check.Eventually(t, want, func() string { return hardened("exec", id, "cat", "/first").Stdout })
	// Its root cannot take the filter out of the next command's way.
	hardened("exec", id, "sh", "-c", "cd /dev; rm -rf .hardened/*; : >.hardened/filter; mv .hardened gone; mv /dev /gone")
	check.Prints(t, hardened("exec", id, "sh", "-c", script), want)
}

func TestAFatalCallKillsWithoutTheMonitor(t *testing.T) {
	check.UnderGvisor(t)
	spec := shell(t, "until [ -f /go ]; do sleep 0.1; done; probe mount; probe survive call init_module")
	id, monitor := start(t, spec), rig.MonitorPID()
	check.NoError(t, syscall.Kill(monitor, syscall.SIGSTOP))
	func() {
		defer func() { check.NoError(t, syscall.Kill(monitor, syscall.SIGKILL)) }()
		check.OK(t, rig.Run("touch", spec.Root.Path+"/go"))
		check.Eventually(t, `"stopped"`, func() string { return hardened("state", id).Stdout })
	}()
	// The next monitor finds all that was reported meanwhile.
	check.Eventually(t, "init_module", func() string { return hardened("why", id).Stdout })
	check.Equal(t, "mounts", timesDenied(check.Verdict(t, id, record.PolicyViolation), "mount"), 1)
}
