package check

import (
	"fmt"
	"hardened/integration/internal/rig"
	"os"
	"os/exec"
	"strconv"
	"testing"
)

// Rounds calls a function once, or as often as HARDENED_TEST_ROUNDS says, and then as often again while a core is kept busy.
// A container that was there before, and the monitor, must be there afterwards.
func Rounds(t *testing.T, neighbour string, round func(t *testing.T)) {
	count, _ := strconv.Atoi(os.Getenv("HARDENED_TEST_ROUNDS"))
	monitor := func() string { return rig.Run("pgrep", "-f", "hardenedd --launched").Stdout }
	before := monitor()
	for _, load := range []string{"idle", "busy"} {
		if load == "busy" {
			spinner := exec.Command(rig.Probe, "spin", "1", "3600000")
			NoError(t, spinner.Start())
			defer func() { _, _ = spinner.Process.Kill(), spinner.Wait() }()
		}
		for i := range max(count, 1) {
			t.Run(fmt.Sprint(load, "-", i+1), round)
		}
	}
	if after := monitor(); after != before || before == "" {
		t.Errorf("the monitor was %q, and is %q", before, after)
	}
	report := Verdict(t, neighbour, "running")
	Equal(t, "the neighbour's denials and indicators", len(report.Denials)+len(report.Indicators), 0)
}
