package check

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/rig"
	"slices"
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

// UnderGvisor returns the hog as it fares there, and a profile with room for gVisor's own memory.
// It has only the budget of time that the hog is to meet, since an emulated gVisor spends seconds of both.
// It has no limit on processes, which gVisor refuses, so the hog that forks meets none.
func (h Hog) UnderGvisor() (Hog, string) {
	room := strings.NewReplacer("48MiB", "148MiB")
	unwanted := map[string]bool{"processes": true, "cpu_time": h.verdict != record.CPUExceeded, "wall_time": h.verdict != record.Timeout}
	lines := slices.DeleteFunc(strings.Split(room.Replace(HogProfile), "\n"), func(line string) bool {
		key, _, _ := strings.Cut(line, " ")
		return unwanted[key]
	})
	h.reason = room.Replace(h.reason)
	return h, strings.Join(lines, "\n")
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
