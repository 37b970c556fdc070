package manager

import (
	"encoding/json"
	"fmt"
	"hardened/internal/atomicfile"
	"hardened/internal/jsonfile"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/roots"
	"time"
)

const (
	recordVersion = 1
	// A folder without its record was never finished.
	sandboxFile  = "sandbox.json"
	snapshotFile = "snapshot.json"
	// upperName is the folder with a sandbox's own files, or a snapshot's.
	upperName = "upper"
)

// common is what a snapshot takes from its sandbox, and gives to those that start from it.
type common struct {
	Version int               `json:"version"`
	Base    roots.Base        `json:"base"`
	Env     map[string]string `json:"env,omitempty"`
}

func (c *common) version() int { return c.Version }

type sandboxRecord struct {
	common
	lasting.Sandbox
	// TimeoutMS starts anew at a resume. IdleMS applies to a sandbox that has none.
	TimeoutMS int64 `json:"timeout_ms,omitempty"`
	IdleMS    int64 `json:"idle_ms"`
	// Paused is when its pause began, by the length of which a resume puts off the Deadline.
	Paused time.Time `json:"paused,omitzero"`
	// FiltersOutput means that only its commands' output may leave it.
	FiltersOutput bool `json:"filters_output,omitempty"`
}

func (r *sandboxRecord) hasFiles() bool { return r.End == nil || r.End.HasFiles }

// description has the times that a caller can count on.
func (r *sandboxRecord) description(now time.Time) lasting.Sandbox {
	described := r.Sandbox
	described.Deadline = r.deadline(now)
	switch {
	case r.State != lasting.Running:
		described.Expires = time.Time{}
	case !r.Deadline.IsZero() && r.Expires.After(r.Deadline):
		described.Expires = r.Deadline
	}
	return described
}

func (r *sandboxRecord) deadline(now time.Time) time.Time {
	switch {
	case r.End != nil || r.Deadline.IsZero():
		return time.Time{}
	case r.State == lasting.Paused:
		return r.Deadline.Add(now.Sub(r.Paused))
	}
	return r.Deadline
}

type snapshotRecord struct {
	common
	lasting.Snapshot
}

func save(path string, record any) error {
	content, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, content, 0o600)
}

func load(path string, record interface{ version() int }) error {
	if err := jsonfile.Read(path, record); err != nil {
		return err
	}
	if record.version() != recordVersion {
		return fmt.Errorf("%s has the version %d, and this release reads %d", path, record.version(), recordVersion)
	}
	return nil
}
