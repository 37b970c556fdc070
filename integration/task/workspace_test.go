package task

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"testing"
)

// A debugger's first calls are among these. The memory is more than nine tenths of what exploring asks for.
const exploreScript = `probe pester names 22
probe mount
probe call personality 0x40000; probe call ptrace -1; probe call process_vm_readv
probe hold 59 2500
`

func exploring(t *testing.T, profile, afterwards string) *job {
	return shellJob(t, "", exploreScript+afterwards).under(profile).annotated("hardened.limits.memory", "64MiB")
}

func TestExploringIsKilledUnderAgentAndRecordedUnderWorkspace(t *testing.T) {
	exploring(t, "agent", "sleep 60").ends(record.PolicyViolation, "repeated_failures, resource_exhaustion, syscall_abuse")

	j := exploring(t, "workspace", "")
	report := j.ends(record.Exited)
	check.Equal(t, "patterns", patterns(report), "repeated_failures resource_exhaustion")
	check.Equal(t, "risk", report.Risk, record.HighRisk)
	j.denial(record.SyscallDenial, "mount")
	j.denial(record.DNSDenial, "name21.example.org")
}

func TestUnderWorkspaceOnlyACriticalIndicatorKills(t *testing.T) {
	afterwards := calling("perf_event_open keyctl bpf setns") + "sleep 1\n" + calling("init_module") + "sleep 60"
	report := exploring(t, "workspace", afterwards).ends(record.PolicyViolation, "called init_module")
	check.Contains(t, patterns(report),
		"repeated_failures", "resource_exhaustion", "syscall_abuse", "timing_attack", "privilege_escalation")
}
