package records

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func rotatedFiles() int {
	paths, _ := filepath.Glob(layout.RecordsDir + "/audit-*.jsonl")
	return len(paths)
}

func TestTheConfigSetsHowMuchOfTheLogIsKept(t *testing.T) {
	keep := func(files string) { check.NodeConfig(t, "[audit]\nfile_size = '64KiB'\nfiles = "+files) }
	// A refusal that quotes a long text fills the log soonest.
	spec := rig.NewSpec(fixture.Root, strings.Repeat("<", 1000))
	spec.Annotations = map[string]string{"hardened.profile": "none-such"}
	bundle := check.Must(rig.WriteBundle(spec))(t)
	refuse := func() string {
		id := check.UniqueName("refused")
		check.Fails(t, hardened("run --bundle "+bundle+" "+id))
		return id
	}
	restartMonitor := func() {
		check.StopMonitor(t, syscall.SIGTERM)
		refuse()
	}

	keep("20")
	restartMonitor()
	first := refuse()
	for tries := 0; rotatedFiles() < 17; tries++ {
		if tries > 600 {
			t.Fatalf("the log has only %d rotated files", rotatedFiles())
		}
		refuse()
	}
	check.Verdict(t, first, record.Refused)

	// A monitor that has never seen a good config must not fall back to the default, which keeps less.
	keep("'twenty'")
	restartMonitor()
	check.Contains(t, check.OK(t, hardened("audit --event monitor")), "audit.files: must be a whole number")
	check.Equal(t, "files were kept", rotatedFiles() >= 17, true)

	keep("3")
	check.Eventually(t, "<2>", func() string { return fmt.Sprint("<", rotatedFiles(), ">") })
	check.Fails(t, hardened("why "+first), "no record")
	check.Verdict(t, refuse(), record.Refused)
	check.Contains(t, check.OK(t, hardened("audit verify")), "intact")
}
