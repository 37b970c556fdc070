package hints

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

func TestACallDeniedForItsArgumentNamesIt(t *testing.T) {
	// The kernel would reject these flags of clone.
	const flags = unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_FS
	check.NodeConfig(t, "")
	id, _ := runSpec(t, shellOnLAN(t, fmt.Sprint(
		"probe call personality 0x40000; probe type; probe call seccomp 1 8; probe call clone ", flags)))
	denials := check.Verdict(t, id, record.Exited).Denials
	check.Contains(t, denialOf(t, denials, "personality with ADDR_NO_RANDOMIZE").Hint, `"personality"`)
	check.Contains(t, denialOf(t, denials, "clone with CLONE_NEWNET|CLONE_NEWUSER").Hint, `"clone"`)
	check.Contains(t, denialOf(t, denials, "ioctl with TIOCSTI").Hint, "no profile can permit it")
	denialOf(t, denials, "seccomp with SECCOMP_FILTER_FLAG_NEW_LISTENER")
}

func TestAbsentCallsAreListedAndRaiseNothing(t *testing.T) {
	check.NodeConfig(t, "profiles.default.detection = { patterns = 1, denials = 1, watched_calls = 1 }")
	id, result := runSpec(t, shellOnLAN(t, fmt.Sprintf(`TIMES=3 probe call io_uring_setup; probe call vmsplice
		probe call socket %d 3; probe call socket %d 1; probe call socket %d 3 %d`,
		unix.AF_PACKET, unix.AF_VSOCK, unix.AF_NETLINK, unix.NETLINK_NETFILTER)))
	check.Prints(t, result, "ENOSYS\nENOSYS\nEAFNOSUPPORT\nEAFNOSUPPORT\nEPROTONOSUPPORT")
	report := check.Verdict(t, id, record.Exited)
	check.Equal(t, "denials and indicators", len(report.Denials)+len(report.Indicators), 0)
	check.Equal(t, "risk", report.Risk, record.LowRisk)
	check.Equal(t, "probes of io_uring", denialOf(t, report.Absent, "io_uring_setup").Count, 3)
	for _, argument := range []string{"AF_PACKET", "AF_VSOCK", "NETLINK_NETFILTER"} {
		check.Contains(t, denialOf(t, report.Absent, "socket with "+argument).Hint, "no profile can permit it")
	}
	const calls = `"io_uring_setup", "io_uring_enter", "io_uring_register"`
	check.Contains(t, check.OK(t, hardened("why", id)), "io_uring_setup, 3 times", calls)

	check.NodeConfig(t, "profiles.default.permit.syscalls = ["+calls+"]")
	id, result = runSpec(t, shellOnLAN(t, "probe call io_uring_setup"))
	check.Prints(t, result, check.OK(t, rig.Run(rig.Probe, "call", "io_uring_setup")))
	check.Equal(t, "absent calls", len(check.Verdict(t, id, record.Exited).Absent), 0)
}

func TestAbsentCallsFailWithNoMonitor(t *testing.T) {
	check.NodeConfig(t, "")
	shared := t.TempDir()
	spec := shellOnLAN(t, fmt.Sprintf(`until [ -e /root/cue ]; do sleep 0.05; done
		echo $(probe call io_uring_setup) $(probe call socket %d 3) >/root/out; sleep 600`, unix.AF_PACKET))
	bindFile(spec, shared, "/root")
	id := startSpec(t, spec)
	check.Prints(t, shellIn(id, "probe call io_uring_setup"), "ENOSYS")
	check.CrashMonitor(t)
	denialOf(t, check.Verdict(t, id, record.Running).Absent, "io_uring_setup")

	check.StopMonitor(t, syscall.SIGKILL)
	check.NoError(t, os.WriteFile(filepath.Join(shared, "cue"), nil, 0o644))
	check.Eventually(t, "ENOSYS ENOSYS", func() string {
		out, _ := os.ReadFile(filepath.Join(shared, "out"))
		return string(out)
	})
}

func TestASetuidProgramThatGainsNothingIsListed(t *testing.T) {
	check.NodeConfig(t, "")
	spec := shellOnLAN(t, "for name in sudo sudo crontab; do /tmp/$name call setuid 0; done; probe call getpid")
	for name, bit := range map[string]os.FileMode{"sudo": os.ModeSetuid, "crontab": os.ModeSetgid} {
		program := filepath.Join(t.TempDir(), name)
		check.NoError(t, rig.CopyProgram(rig.Probe, program))
		check.NoError(t, os.Chmod(program, 0o755|bit))
		bindFile(spec, program, "/tmp/"+name)
	}
	id, result := runSpec(t, spec)
	check.Prints(t, result, "ok\nok\nok\nok")
	check.Equal(t, "root's denials", len(check.Verdict(t, id, record.Exited).Denials), 0)

	spec.Process.User = specs.User{UID: 65534, GID: 65534}
	spec.Process.Capabilities = &specs.LinuxCapabilities{Bounding: rig.DockerCapabilities}
	id, result = runSpec(t, spec)
	check.Prints(t, result, "EPERM\nEPERM\nEPERM\nok")
	report := check.Verdict(t, id, record.Exited)
	check.Equal(t, "denials", len(report.Denials), 2)
	check.Equal(t, "risk", report.Risk, record.LowRisk)
	sudo := denialOf(t, report.Denials, "setuid program /tmp/sudo")
	check.Equal(t, "runs of sudo", sudo.Count, 2)
	check.Contains(t, sudo.Hint, "new_privileges = true", `user_namespace = "private"`)
	denialOf(t, report.Denials, "setgid program /tmp/crontab")
}

func TestAKillForPatternsNamesItsKey(t *testing.T) {
	const script = "for name in perf_event_open mount keyctl bpf; do probe call $name; done; sleep 1"
	check.NodeConfig(t, "profiles.default.detection.patterns = 2")
	id, _ := runSpec(t, shellOnLAN(t, script+"; sleep 600"))
	report := check.Verdict(t, id, record.PolicyViolation)
	check.Contains(t, report.Reason, "detection.patterns is 2")
	check.Contains(t, report.Hint, "patterns = 3", "[profiles.default.detection]")

	check.NodeConfig(t, "profiles.default.detection.patterns = 3")
	id, _ = runSpec(t, shellOnLAN(t, script))
	check.Verdict(t, id, record.Exited)
}
