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

// Emulation slows gVisor's start, which the budgets count, far more than it slows a workload.
var gvisorCPUSeconds, gvisorWallSeconds = cpuSeconds * rig.Slowdown(), wallSeconds + 8*(rig.Slowdown()-1)

// roomForGvisor adds what gVisor itself uses.
var roomForGvisor = strings.NewReplacer(
	"processes = 5", "",
	"48MiB", "148MiB",
	fmt.Sprintf(`cpu_time = "%ds"`, cpuSeconds), fmt.Sprintf(`cpu_time = "%ds"`, gvisorCPUSeconds),
	fmt.Sprintf("used %d.", cpuSeconds), fmt.Sprintf("used %d.", gvisorCPUSeconds),
	fmt.Sprintf(`wall_time = "%ds"`, wallSeconds), fmt.Sprintf(`wall_time = "%ds"`, gvisorWallSeconds),
	fmt.Sprintf("ran for %d.", wallSeconds), fmt.Sprintf("ran for %d.", gvisorWallSeconds),
)

// HogProfileUnderGvisor has no limit on processes, which gVisor refuses, so the hog that forks meets none.
var HogProfileUnderGvisor = roomForGvisor.Replace(HogProfile)

// UnderGvisor returns the hog as it fares under that profile.
func (h Hog) UnderGvisor() Hog {
	h.reason, h.prints = roomForGvisor.Replace(h.reason), roomForGvisor.Replace(h.prints)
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
