package manager

import (
	"cmp"
	"context"
	"errors"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/roots"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// snapshotsPerSandbox times a submitter's quota of sandboxes is its quota of snapshots.
const snapshotsPerSandbox = 4

// snapshot is one that the manager has. Its record does not change once it is finished.
type snapshot struct {
	snapshotRecord
	isFinished bool
	// files is held for reading while a sandbox is made from them.
	files sync.RWMutex
}

func (s *snapshot) dir() string { return filepath.Join(snapshotsDir, s.ID) }

func (v view) Snapshot(ctx context.Context, id, name string) (lasting.Snapshot, error) {
	return callOn(ctx, v, id, func(ctx context.Context, s *sandbox) (none lasting.Snapshot, _ error) {
		if s.FiltersOutput { // a copy could start under another profile
			return none, holderapi.RefuseUnfiltered("a snapshot", s.Profile, "have a command print what you need")
		}
		config, err := v.config.Load() // after a mistake, the last good one is enough here
		if config != nil {
			err = checkSnapshotName(name)
		}
		if err != nil {
			return none, err
		}
		if _, isTaken := config.Sandbox().Templates[name]; isTaken {
			return none, errkind.Invalid.Errorf("%s is the name of a template; choose another", name)
		}
		taken, err := v.addSnapshot(s, name)
		if err != nil {
			return none, err
		}
		if err := s.step(ctx, func() error { return s.copyTo(ctx, taken) }); err != nil {
			return none, errors.Join(err, v.removeSnapshot(taken))
		}
		v.note(s, "took the snapshot "+taken.ID)
		v.mu.Lock()
		defer v.mu.Unlock()
		taken.isFinished = true
		return taken.Snapshot, nil
	})
}

// addSnapshot gives it to the caller, who need not be the sandbox's owner.
func (v view) addSnapshot(s *sandbox, name string) (*snapshot, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	own := 0
	for _, other := range v.snapshots {
		if other.Owner == v.owner {
			own++
		}
	}
	if !v.owner.IsOperator && own >= snapshotsPerSandbox*v.options.SandboxesEach {
		return nil, errkind.Busy.Errorf("you have %d snapshots, which is the most; remove one", own)
	}
	taken := &snapshot{snapshotRecord: snapshotRecord{s.common, lasting.Snapshot{
		ID: instance.NewID(), Name: name, Owner: v.owner, SandboxID: s.ID, Template: s.Template, Profile: s.Profile,
	}}}
	v.snapshots[taken.ID] = taken
	return taken, nil
}

// copyTo is a step. It freezes the sandbox meanwhile, so that the files are those of one moment.
func (s *sandbox) copyTo(ctx context.Context, taken *snapshot) (err error) {
	if !s.hasFiles() {
		return s.requireAlive()
	}
	if s.End == nil {
		var cancel func()
		ctx, cancel = untilEither(ctx, s.life)
		defer cancel()
	}
	if s.State == lasting.Running {
		if err := s.container.Pause(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.container.Resume()) }()
	}
	if err := os.Mkdir(taken.dir(), 0o700); err != nil {
		return err
	}
	// A sandbox's budget does not count the snapshot that it started from, so a line of them could grow without end.
	most := cmp.Or(s.Limits.DiskWrite, math.MaxInt64)
	taken.Created = time.Now().UTC()
	taken.Bytes, err = roots.Copy(ctx, filepath.Join(taken.dir(), upperName), filepath.Join(s.dir(), upperName), most)
	if err != nil {
		return err
	}
	return save(filepath.Join(taken.dir(), snapshotFile), taken.snapshotRecord)
}

// seenSnapshots lists the oldest first.
func (v view) seenSnapshots() []*snapshot {
	v.mu.Lock()
	defer v.mu.Unlock()
	seen := slices.DeleteFunc(slices.Collect(maps.Values(v.snapshots)), func(s *snapshot) bool {
		return !s.isFinished || !v.sees(s.Owner)
	})
	slices.SortFunc(seen, func(a, b *snapshot) int { return a.Created.Compare(b.Created) })
	return seen
}

// findSnapshot takes a name for the newest of the owner's own that has it. It returns nil if there is none.
func (v view) findSnapshot(idOrName string) *snapshot {
	for _, s := range slices.Backward(v.seenSnapshots()) {
		if idOrName == s.ID || idOrName != "" && idOrName == s.Name && s.Owner == v.owner {
			return s
		}
	}
	return nil
}

func (v view) Snapshots(ctx context.Context) ([]lasting.Snapshot, error) {
	return call(ctx, v, func(context.Context) ([]lasting.Snapshot, error) {
		seen := []lasting.Snapshot{}
		for _, s := range v.seenSnapshots() {
			seen = append(seen, s.Snapshot)
		}
		return seen, nil
	})
}

func (v view) RemoveSnapshot(ctx context.Context, idOrName string) error {
	_, err := call(ctx, v, func(context.Context) (any, error) {
		s := v.findSnapshot(idOrName)
		if s == nil {
			return nil, errkind.NotFound.Errorf("there is no snapshot %.64q", idOrName)
		}
		return nil, v.removeSnapshot(s)
	})
	return err
}

// removeSnapshot takes the record first, so that no later service offers a part of the files.
func (m *Manager) removeSnapshot(s *snapshot) error {
	s.files.Lock()
	defer s.files.Unlock()
	m.mu.Lock()
	delete(m.snapshots, s.ID)
	m.mu.Unlock()
	_ = os.Remove(filepath.Join(s.dir(), snapshotFile)) // one that was not finished has none
	return roots.Remove(s.dir())
}
