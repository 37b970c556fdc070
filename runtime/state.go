package runtime

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/atomicfile"
	"hardened/internal/isolation"
	"hardened/internal/jsonfile"
	"hardened/policy"
	"hardened/runtime/internal/seccomp"
	"io/fs"
	"path/filepath"

	"github.com/opencontainers/cgroups"
)

const savedName = "hardened.json"

// saved is what we keep of a container, beside libcontainer's own state. A container
// keeps the terms that it was created under, whatever becomes of the config.
type saved struct {
	Version     int               `json:"version"`
	Token       string            `json:"token"`
	Container   record.Container  `json:"container"`
	Terms       policy.Terms      `json:"terms"`
	EarlyFilter seccomp.Program   `json:"early_filter"`
	Allowlists  policy.Allowlists `json:"allowlists,omitempty"`
	// MappedRoot is the path of the root, if the container has a private user namespace.
	MappedRoot string `json:"mapped_root,omitempty"`
	// Cgroup is known before it is made, and libcontainer saves it only afterwards.
	Cgroup *cgroups.Cgroup `json:"cgroup,omitempty"`
}

func (s *saved) write(stateDir string) error {
	s.Version = isolation.Of(s.Terms.Profile.Isolation).StateVersion
	content, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if len(content) > jsonfile.MaxSize {
		return fmt.Errorf("the container's profile and programs take more than %d bytes", jsonfile.MaxSize)
	}
	return atomicfile.Write(filepath.Join(stateDir, savedName), content, 0o600)
}

// errForeign can happen because Docker gives all its runtimes the same state folder.
var errForeign = errors.New("the container was not created by hardened")

func readSaved(stateDir string) (*saved, error) {
	var s saved
	path := filepath.Join(stateDir, savedName)
	switch err := jsonfile.Read(path, &s); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errForeign
	case err != nil:
		return nil, err
	case s.Version < 1 || s.Version > isolation.LatestStateVersion:
		return nil, fmt.Errorf("%s has version %d, and this release reads up to version %d",
			path, s.Version, isolation.LatestStateVersion)
	case s.Token == "" || s.Terms.Profile == nil || len(s.EarlyFilter) == 0,
		// An update would lift such a limit.
		min(s.Terms.Limits.Memory, s.Terms.Limits.MilliCPUs, s.Terms.Limits.Tasks) <= 0, s.Terms.Limits.Swap < 0:
		return nil, fmt.Errorf("%s is damaged", path)
	}
	if _, err := isolation.Lookup(s.Terms.Profile.Isolation); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &s, nil
}
