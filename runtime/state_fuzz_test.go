package runtime

import (
	"encoding/json"
	"hardened/internal/testutil/seeded"
	"hardened/policy"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// State that is accepted can be saved again, and no damage to it takes the floor from an exec or an update.
func FuzzSavedState(f *testing.F) {
	original, err := readSaved("testdata/v1")
	if err != nil {
		f.Fatal(err)
	}
	original.EarlyFilter = original.EarlyFilter[:8] // or most mutants would differ only there
	seed, _ := json.Marshal(original)
	f.Add(seed)
	dir, node := f.TempDir(), policy.Node{MaxOpenFiles: 1 << 20}
	seeded.Fuzz(f, func(t *testing.T, content []byte) {
		read := func(content []byte) (*saved, error) {
			if err := os.WriteFile(filepath.Join(dir, savedName), content, 0o600); err != nil {
				t.Fatal(err)
			}
			return readSaved(dir)
		}
		s, err := read(content)
		if err != nil {
			return
		}
		rewritten, _ := json.Marshal(s)
		if again, err := read(rewritten); err != nil || again.Token != s.Token || again.Terms.Limits != s.Terms.Limits {
			t.Errorf("%s does not open again: %v", rewritten, err)
		}
		asked := &specs.Process{Capabilities: &specs.LinuxCapabilities{Bounding: []string{"CAP_KILL", "CAP_MKNOD"}}}
		if process, _, err := s.Terms.Exec(asked, nil, node); err == nil {
			keeps := slices.Contains(process.Capabilities.Bounding, "CAP_MKNOD")
			if !process.NoNewPrivileges || keeps != slices.Contains(s.Terms.Profile.Permit.Capabilities, "CAP_MKNOD") {
				t.Errorf("an exec got %+v", process)
			}
		}
		terms, _, err := s.Terms.Update(nil, node)
		if err == nil && (*terms.Resources.Memory.Limit <= 0 || *terms.Resources.Pids.Limit <= 0) {
			t.Errorf("an update would lift a cap: %+v", terms.Limits)
		}
	})
}
