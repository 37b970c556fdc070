package manager

import (
	"context"
	"errors"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/linux"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/roots"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// isPlanned reports whether the owner has asked for an end, or knows to expect it.
// One that was to pause when it expired has ended only because it could not.
func (s *sandbox) isPlanned(cause policy.Code) bool {
	return cause == codes.Killed || cause == codes.Idle || cause == codes.Expired && !s.PausesOnExpiry
}

// end is a step. Without a dismissal it is for a container that has ended already.
// After an end that was not planned the files stay for a while, so that a snapshot can still save them.
func (s *sandbox) end(dismissal *runtime.Dismissal) error {
	if s.End != nil {
		return nil
	}
	s.stop(holderapi.ErrEnded)
	if dismissal != nil {
		s.container.Dismiss(*dismissal)
	}
	err := s.deleteContainer()
	end := endOf(s.ID)
	isKilled := dismissal != nil && dismissal.Cause == codes.Killed
	end.HasFiles = err != nil || !isKilled && !s.isPlanned(end.Cause)
	s.apply(func(r *sandboxRecord) { // even if that cannot be saved
		r.State = lasting.Ended
		r.End = end
		if !end.HasFiles {
			r.Env = nil // it may have secrets
		}
	})
	close(s.ended)
	if isKilled && !end.HasFiles { // its caller knows why, so nothing stays on the disk
		return s.removeFolder()
	}
	err = errors.Join(err, s.update(func(*sandboxRecord) {}))
	if end.HasFiles {
		return err
	}
	return errors.Join(err, s.removeFiles())
}

// awaitEnding waits if an end has begun, so that nobody is told that the sandbox runs.
func (s *sandbox) awaitEnding(ctx context.Context) error {
	if s.describe().End != nil || s.life.Err() == nil && !linux.IsReadable(s.init) {
		return nil
	}
	select {
	case <-s.ended:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func endOf(id string) *lasting.End {
	end := &lasting.End{Time: time.Now().UTC(), Verdict: record.MonitorLost, Reason: "left no record of its end"}
	if report, err := hooks.Why(id); err == nil {
		end.Verdict = report.Verdict
		end.Cause = report.Cause
		end.Reason = report.Reason
		end.Hint = report.Hint
	}
	return end
}

// deleteContainer returns once the end is on record. It also removes the caller's keys.
func (s *sandbox) deleteContainer() error {
	if err := containers.Delete(s.ID, true); err != nil {
		return err
	}
	return errors.Join(holderapi.RemoveFolder(s.ID), roots.Unmount(s.dir()))
}

// removeFiles leaves the record, so that the next service can say why the sandbox has ended.
func (s *sandbox) removeFiles() error {
	entries, err := os.ReadDir(s.dir())
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, roots.Remove(filepath.Join(s.dir(), entry.Name())))
		}
	}
	return err
}

// removeFolder takes the record first, so that the next service finishes what a dead one has begun.
func (s *sandbox) removeFolder() error {
	if err := os.Remove(filepath.Join(s.dir(), sandboxFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return roots.Remove(s.dir())
}

// discard leaves nothing of a sandbox that has ended or was never finished, but its entries in the audit log.
func (s *sandbox) discard() error {
	s.stop(nil)
	if s.End != nil { // for a step that has found it before it is gone
		end := *s.End
		end.HasFiles = false
		s.apply(func(r *sandboxRecord) { r.End = &end })
	}
	if s.init != nil {
		_ = s.init.Close()
	}
	s.m.mu.Lock()
	delete(s.m.sandboxes, s.ID)
	s.m.mu.Unlock()
	if err := s.deleteContainer(); err != nil {
		return err
	}
	return s.removeFolder()
}
