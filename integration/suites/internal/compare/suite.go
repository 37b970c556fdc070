package compare

import (
	"encoding/json"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"maps"
	"os"
	"slices"
	"testing"
)

// Suite is someone else's tests.
type Suite struct {
	// Run runs every case under the runtime with this path.
	Run      func(t *testing.T, runtime string) Results
	Refusals []Refusal
	// Devices are the host's nodes for those that the cases ask for. No profile can permit them all.
	Devices []string
}

// Test runs the suite three times, and leaves each run's results in build/suites.
// If -run leaves runc out, its last results serve.
func (s Suite) Test(t *testing.T) {
	prefix := rig.Built("suites/" + t.Name() + "-")
	run := func(t *testing.T, runtime, label string) Results {
		results := s.Run(t, runtime)
		check.NoError(t, os.WriteFile(prefix+label+".json", check.Must(json.MarshalIndent(results, "", "\t"))(t), 0o644))
		return results
	}

	if !t.Run("runc", func(t *testing.T) { run(t, rig.Runc, "runc") }) {
		return
	}
	var control Results
	check.NoError(t, json.Unmarshal(check.Must(os.ReadFile(prefix+"runc.json"))(t), &control))
	counts := fmt.Sprintf("runc passes %d of %d cases", control.passed(), len(control))
	// A broken rig would otherwise leave us nothing to fail.
	if control.passed() <= len(control)*3/4 {
		t.Fatalf("%s, which is too few to compare with; see %srunc.json", counts, prefix)
	}

	for _, profile := range []string{"default", permissive} {
		t.Run(profile, func(t *testing.T) {
			refusals := s.Refusals
			if profile == permissive {
				check.NodeConfig(t, permissiveConfig(t, s.Devices))
				refusals = neverPermitted(refusals)
			}
			j := judge(control, run(t, rig.Hardened, profile), refusals)
			for _, problem := range j.problems {
				t.Error(problem)
			}
			for _, why := range slices.Sorted(maps.Keys(j.excused)) {
				t.Logf("%4d refused: %s", j.excused[why], why)
			}
			counts += fmt.Sprintf("\nof those, the %s profile passes %d, refuses %d by design and fails %d", profile, j.passed, j.refused, j.failed)
		})
	}
	t.Log(counts)
}
