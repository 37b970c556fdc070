package manager

import (
	"errors"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/roots"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// planned are the causes of an end that its owner has asked for, or knows to expect.
var planned = []policy.Code{codes.Idle, codes.Expired, codes.Killed}

// end is a step. Without a dismissal it is for a container that has ended already.
// After an end that was not planned the files stay for a while, so that a snapshot can still save them.
func (s *sandbox) end(dismissal *runtime.Dismissal) error {
	if s.End != nil {
		return nil
	}
	s.stop(errkind.Ended.Errorf("the sandbox has ended"))
	if dismissal != nil {
		s.container.Dismiss(*dismissal)
	}
	err := s.deleteContainer()
	end := endOf(s.ID)
	markEnded := func(r *sandboxRecord) {
		r.State = lasting.Ended
		r.End = end
	}
	defer s.apply(markEnded) // even if that cannot be saved
	if err == nil && (dismissal != nil || slices.Contains(planned, end.Cause)) {
		return s.removeFiles()
	}
	return errors.Join(err, s.update(markEnded))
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
	return errors.Join(os.RemoveAll(s.runDir()), roots.Unmount(s.dir()))
}

// removeFiles takes the record first, so that the next service finishes what a dead one has begun.
func (s *sandbox) removeFiles() error {
	if err := os.Remove(filepath.Join(s.dir(), sandboxFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.apply(func(r *sandboxRecord) { r.hasFiles = false })
	return roots.Remove(s.dir())
}

// discard leaves nothing of a sandbox that has ended or was never finished, but its entries in the audit log.
func (s *sandbox) discard() error {
	s.stop(nil)
	if s.init != nil {
		_ = s.init.Close()
	}
	s.m.mu.Lock()
	delete(s.m.sandboxes, s.ID)
	s.m.mu.Unlock()
	if err := s.deleteContainer(); err != nil {
		return err
	}
	return s.removeFiles()
}
