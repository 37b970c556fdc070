package manager

import (
	"errors"
	"hardened/runtime"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/roots"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sirupsen/logrus"
)

// adopt takes over what earlier services have left. What it cannot read, it leaves as it is.
func (m *Manager) adopt() {
	for dir, adoptOne := range map[string]func(id string) error{
		sandboxesDir: m.adoptSandbox, snapshotsDir: m.adoptSnapshot,
	} {
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			err = errors.Join(err, adoptOne(entry.Name()))
		}
		if err != nil {
			m.hasUnread = true
			logrus.Warnf("take over %s: %v", dir, err)
		}
	}
}

func (m *Manager) adoptSandbox(id string) error {
	s := m.newSandbox(sandboxRecord{})
	s.ID = id
	err := load(filepath.Join(s.dir(), sandboxFile), &s.sandboxRecord)
	if errors.Is(err, fs.ErrNotExist) {
		return s.discard()
	} else if err != nil {
		return err
	}
	m.cgroups.adopt(s.Owner)
	return s.step(m.life, func() error {
		isFrozen, err := s.open()
		hasEnded := s.End != nil || errors.Is(err, runtime.ErrNotExist) || errors.Is(err, runtime.ErrNotRunning)
		if err != nil && !hasEnded {
			return err
		}
		m.mu.Lock()
		m.sandboxes[id] = s
		s.schedule()
		m.mu.Unlock()
		if !s.hasFiles() {
			return s.removeFiles() // in case that was cut short
		} else if hasEnded {
			return s.end(nil)
		}
		m.background(s.watch)
		// The record has what its caller was told. A service that died in a step may have left it otherwise.
		switch isPaused := s.State == lasting.Paused; {
		case isFrozen && !isPaused:
			return s.container.Resume()
		case isPaused && !isFrozen:
			return s.container.Pause()
		}
		return nil
	})
}

func (m *Manager) adoptSnapshot(id string) error {
	s := &snapshot{}
	s.ID = id
	err := load(filepath.Join(s.dir(), snapshotFile), &s.snapshotRecord)
	if errors.Is(err, fs.ErrNotExist) {
		return roots.Remove(s.dir())
	} else if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s.isFinished = true
	m.snapshots[id] = s
	return nil
}
