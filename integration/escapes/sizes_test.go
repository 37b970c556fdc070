package escapes

import (
	"encoding/json"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// JSON spells this with six bytes.
const costly = "\x01"

func TestTheLargestAnnotationsReachTheMonitor(t *testing.T) {
	c := hardened(t, "echo ran")
	c.Annotations = map[string]string{"a": strings.Repeat(costly, 1<<19) + strings.Repeat("a", 1<<19-1)}
	check.Prints(t, c.run(), "ran")
	c.Annotations["b"] = ""
	check.Fails(t, c.run(), "annotations has 1048577 bytes")
}

func TestARefusalWithTheLongestProgramIsRecorded(t *testing.T) {
	c := hardened(t, "")
	c.Process.Args, c.Process.Capabilities.Ambient = []string{strings.Repeat(costly, 600_000)}, []string{"CAP_SYS_ADMIN"}
	check.Fails(t, c.run(), "refused the capability")
	check.Verdict(t, c.id, record.Refused)
}

func TestAnExecAndAnUpdateHaveLimits(t *testing.T) {
	file := func(document any) string {
		path := filepath.Join(t.TempDir(), "document.json")
		check.NoError(t, os.WriteFile(path, check.Must(json.Marshal(document))(t), 0o644))
		return path
	}
	c := hardened(t, idle).start()
	c.Process.Rlimits = slices.Repeat(c.Process.Rlimits, 4097)
	check.Fails(t, c.command("exec", "--process", file(c.Process), c.id), "the process: rlimits has 4097 entries")
	update := specs.LinuxResources{Devices: make([]specs.LinuxDeviceCgroup, 4097)}
	check.Fails(t, c.command("update", "--resources", file(update), c.id), "the update: devices has 4097 entries")
}
