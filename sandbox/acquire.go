package sandbox

import (
	"errors"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/pipeline"
	"syscall"
	"time"
)

const (
	// maxTeardowns bounds the used sandboxes that are being removed in the background.
	maxTeardowns = 8
	// teardownDelay lets a result reach its caller before the teardown competes with it for the CPUs.
	teardownDelay = 5 * time.Millisecond
)

// acquire returns a sandbox that has the files, and whose budgets have just started.
func (s *Service) acquire(t terms, files []pipeline.File) (instance.Instance, error) {
	if !t.isTightened {
		// One that has ended since the pool looked may fail here, before anything has run in it.
		if warm := t.settings.pool.Take(t.profile.Name); warm != nil && s.start(warm, t, files) == nil {
			return warm, nil
		}
	}
	cold, err := t.settings.maker.Make(t.profile)
	if err == nil {
		err = s.start(cold, t, files)
	}
	return cold, errkind.Classify(err)
}

// start releases the sandbox if it fails.
func (s *Service) start(sandbox instance.Instance, t terms, files []pipeline.File) (err error) {
	defer func() {
		if err != nil {
			s.release(sandbox)
		}
	}()
	for _, f := range files {
		err := sandbox.Files().Write(f.Name, f.Content)
		if errors.Is(err, syscall.ENOSPC) {
			return errkind.TooLarge.Errorf(
				"%s does not fit into the scratch space of the profile %s", f.Name, t.profile.Name)
		} else if err != nil {
			return err
		}
	}
	return sandbox.Start(t.owner, t.allowance, &t.profile.Origin)
}

// release is for a call that has entered. It waits only if teardowns have fallen behind.
func (s *Service) release(sandbox instance.Instance) {
	s.teardowns <- struct{}{}
	s.work.Go(func() {
		time.Sleep(teardownDelay)
		sandbox.Remove()
		<-s.teardowns
	})
}
