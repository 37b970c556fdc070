package check

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/rig"
	"strings"
	"testing"
)

// HogProfile has the profile "tight", in which each of the Hogs meets one limit.
var HogProfile = fmt.Sprintf(`
[profiles.tight.limits]
memory = "48MiB"
open_files = 64
processes = 5
cpu_time = "%ds"
wall_time = "%ds"
disk_write = "16MiB"
output = "1MiB"
`, cpuSeconds, wallSeconds)

var cpuSeconds, wallSeconds = rig.Slowdown(), 6 * rig.Slowdown()

// Hog is a small program that goes too far in one way.
type Hog struct {
	Name string
	// Command needs a disk at /root.
	Command []string
	verdict record.Verdict
	// reason is a part of the report's, and prints a part of the output.
	reason, prints string
}

// Hogs are each bounded, so that they end under any runtime.
var Hogs = []Hog{
	{"sleep", strings.Fields("probe sleep 60000"), record.Timeout, "limits.wall_time is", fmt.Sprintf("hardened: killed (timeout): ran for %d.", wallSeconds)},
	{"spin", strings.Fields("probe spin 2 20000"), record.CPUExceeded, "limits.cpu_time is", fmt.Sprintf("hardened: killed (cpu_exceeded): used %d.", cpuSeconds)},
	{"allocate", strings.Fields("probe allocate 200"), record.MemoryExceeded, "its limit is 48MiB", "hardened: killed (memory_exceeded)"},
	{"fork", strings.Fields("probe breed 50"), record.Exited, "exited with code 0", "4 EAGAIN"},
	{"fill", strings.Fields("probe fill buffered /root/full 256"), record.DiskExceeded, "limits.disk_write is 16MiB", "hardened: killed (disk_exceeded)"},
	{"flood", strings.Fields("probe flood 64"), record.OutputExceeded, "limits.output is 1MiB", "hardened: killed (output_exceeded)"},
	{"open", strings.Fields("probe open 10000"), record.Exited, "exited with code 0", "EMFILE"},
	{"crash", strings.Fields("probe crash"), record.Signaled, "SIGSEGV, an invalid memory access", ""},
}

// HogProfileUnderGvisor caps tasks in place of processes, and has room for gVisor's own.
var HogProfileUnderGvisor = strings.NewReplacer("processes = 5", "tasks = 128", "48MiB", "148MiB").Replace(HogProfile)

// UnderGvisor returns the hog as it fares under that profile.
func (h Hog) UnderGvisor() Hog {
	if h.Name == "fork" {
		return Hog{h.Name, strings.Fields("probe breed 200"), record.PolicyViolation, "reached the cap of 128 tasks", "hardened: killed (policy_violation)"}
	}
	h.reason = strings.Replace(h.reason, "48MiB", "148MiB", 1)
	return h
}

// Check waits for the hog's container to end, and checks how it did. Output is all that it printed.
func (h Hog) Check(t testing.TB, container, output string) {
	t.Helper()
	Contains(t, Verdict(t, container, h.verdict).Reason, h.reason)
	// It need not come last: an engine logs stdout and stderr independently.
	if !strings.Contains(output, h.prints) {
		t.Errorf("no %q in the output, which ends:\n%s", h.prints, output[max(len(output)-500, 0):])
	}
	if most := 1<<20 + 1000; len(output) > most {
		t.Errorf("%d bytes of output got through", len(output))
	}
}
