//go:build lane

package software

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"regexp"
	"strings"
	"testing"
)

// refusal matches how C libraries, Go and libuv spell the errors with which the floor refuses a call.
var refusal = regexp.MustCompile(`(?i)not permitted|not implemented|not supported|permission denied|EPERM|ENOSYS`)

// knownComplaints are those that docs/compatibility.md lists.
var knownComplaints = map[string]string{
	"mariadb":       "io_uring_queue_init() failed",
	"node-exporter": "failed to retrieve adjtimex stats",
}

// checkComplaints finds a refusal that a program survives and logs, which its result alone would not show.
func checkComplaints(t *testing.T, w workload, log, controlLog string) {
	t.Helper()
	known, isKnown := knownComplaints[w.name]
	for line := range strings.Lines(log) {
		if isKnown && strings.Contains(line, known) {
			continue
		}
		if words := refusal.FindString(line); !strings.Contains(controlLog, words) {
			t.Errorf("runc gave no cause for this: %s", line)
		}
	}
}

func TestClockCollectorNeedsAPermit(t *testing.T) {
	exporter := workload{"node-exporter", extra, nobody + " --env COLLECTORS=timex", "timex 1"}
	name, result := exporter.serve(t, "hardened")
	check.Prints(t, result, "timex 0")
	check.Contains(t, check.OK(t, rig.Run(rig.Hardened, "why", name)), `"adjtimex"`)

	check.NodeConfig(t, "[profiles.default.permit]\nsyscalls = ['adjtimex']")
	testEach(t, "hardened", workload.serve, []workload{exporter})
}
