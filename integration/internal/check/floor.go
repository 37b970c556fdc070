package check

import (
	"hardened/hooks/record"
	"hardened/integration/internal/rig"
	"strings"
	"testing"
)

// Engine runs a shell script in a new container that can reach the outside, and returns
// the container's name and all that it printed. The runtime is "runc" or "hardened".
type Engine func(t *testing.T, runtime, script string) (name, output string)

// FourProtections checks each layer of the floor through an engine, beside runc.
func FourProtections(t *testing.T, outside *rig.Outside, run Engine) {
	fourProtections(t, outside, run, func(t *testing.T, output string, verdict record.Verdict) {
		Contains(t, output, "hardened: killed ("+string(verdict)+")")
	})
}

// FourProtectionsWithoutLastWord is for an engine that stops reading a container's output as soon as its init ends.
func FourProtectionsWithoutLastWord(t *testing.T, outside *rig.Outside, run Engine) {
	fourProtections(t, outside, run, func(*testing.T, string, record.Verdict) {})
}

func fourProtections(t *testing.T, outside *rig.Outside, run Engine, lastWord func(t *testing.T, output string, verdict record.Verdict)) {
	t.Run("system calls", func(t *testing.T) {
		script := ByIsolation("echo $(probe call personality 0) $(probe call unshare 0) $(probe call vmsplice)", "echo $(probe call getpid) $(probe mount) $(probe call vmsplice)")
		_, output := run(t, "runc", script)
		if !strings.Contains(output, "ok ") || strings.Contains(output, "ENOSYS") {
			t.Errorf("the control printed %q", output)
		}
		name, output := run(t, "hardened", script)
		Contains(t, output, "ok EPERM ENOSYS")
		Equal(t, "denials", len(Verdict(t, name, record.Exited).Denials), 1)
	})
	t.Run("caps", func(t *testing.T) {
		// Under gVisor the cap on tasks ends the container, which has a test of its own.
		script := ByIsolation("probe fork 1100", "probe fork 10") + "; exec probe allocate 600"
		_, output := run(t, "runc", script)
		Contains(t, output, "ok\nok")
		name, output := run(t, "hardened", script)
		Contains(t, output, ByIsolation("EAGAIN", "ok"))
		lastWord(t, output, record.MemoryExceeded)
		Verdict(t, name, record.MemoryExceeded)
	})
	t.Run("egress", func(t *testing.T) {
		const script = "echo $(probe connect tcp " + rig.Server4 + ":7) $(probe send " + rig.Server4 + ":7) $(probe lookup secret.example)"
		_, output := run(t, "runc", script)
		if Contains(t, output, "ok ok ok"); outside.Packets() == 0 || outside.Queries() == 0 {
			t.Error("the control left no trace on the servers")
		}
		_, output = run(t, "hardened", script)
		Contains(t, output, "EPERM EPERM NXDOMAIN")
		Equal(t, "packets", outside.Packets(), 0)
		Equal(t, "queries", outside.Queries(), 0)
	})
	t.Run("escape detection", func(t *testing.T) {
		_, output := run(t, "runc", "probe call init_module; echo survived")
		Contains(t, output, "survived")
		name, output := run(t, "hardened", "probe call init_module; sleep 30; echo survived")
		lastWord(t, output, record.PolicyViolation)
		Equal(t, "exit code", *Verdict(t, name, record.PolicyViolation).ExitCode, 137)
	})
}
