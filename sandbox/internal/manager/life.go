package manager

import (
	"context"
	"errors"
	"hardened/internal/codes"
	"hardened/runtime"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"time"

	"github.com/sirupsen/logrus"
)

// leastRenewal keeps a very short timeout from having the record saved all the time.
const leastRenewal = time.Second

// change takes a step on a sandbox that has not ended, and describes it afterwards.
func (v view) change(ctx context.Context, id, action string, step func(*sandbox) error) (lasting.Sandbox, error) {
	return callOn(ctx, v, id, func(ctx context.Context, s *sandbox) (lasting.Sandbox, error) {
		err := s.step(ctx, func() error {
			if err := s.requireAlive(); err != nil {
				return err
			}
			return step(s)
		})
		if err == nil && v.owner != s.Owner {
			v.note(s, action)
		}
		return s.describe(), err
	})
}

func (v view) Pause(ctx context.Context, id string) (lasting.Sandbox, error) {
	return v.change(ctx, id, "paused it", (*sandbox).pause)
}

func (v view) Resume(ctx context.Context, id string) (lasting.Sandbox, error) {
	return v.change(ctx, id, "resumed it", (*sandbox).resume)
}

func (v view) SetTimeout(ctx context.Context, id string, timeout time.Duration) (lasting.Sandbox, error) {
	if timeout < 0 || timeout > maxTimeout {
		return lasting.Sandbox{}, errTimeout
	}
	return v.change(ctx, id, "set its timeout to "+timeout.String(), func(s *sandbox) error {
		return s.update(func(r *sandboxRecord) {
			r.TimeoutMS = max(timeout.Milliseconds(), 1)
			r.Expires = time.Now().UTC().Add(timeout)
		})
	})
}

func (s *sandbox) pause() error {
	if s.State == lasting.Paused {
		return nil
	}
	if err := s.container.Pause(); err != nil {
		return err
	}
	now := time.Now().UTC()
	err := s.update(func(r *sandboxRecord) {
		r.State = lasting.Paused
		r.Paused = now
	})
	if err != nil {
		return errors.Join(err, s.container.Resume())
	}
	return nil
}

func (s *sandbox) resume() error {
	if s.State == lasting.Running {
		return nil
	}
	deadline := s.deadline(time.Now())
	if err := s.container.Resume(); err != nil {
		return err
	}
	s.use(0)
	if err := s.update(func(r *sandboxRecord) { r.run(deadline) }); err != nil {
		return errors.Join(err, s.container.Pause())
	}
	return nil
}

// run starts the timeout anew.
func (r *sandboxRecord) run(deadline time.Time) {
	r.State = lasting.Running
	r.Deadline = deadline
	r.Paused = time.Time{}
	if r.TimeoutMS > 0 {
		r.Expires = time.Now().UTC().Add(time.Duration(r.TimeoutMS) * time.Millisecond)
	}
}

// use counts connections that were opened or closed, and starts the idle time anew.
func (s *sandbox) use(connections int) {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	s.connections += connections
	s.lastUsed = time.Now()
	s.schedule()
}

// due says when a sandbox is to end or pause, if nothing happens before. It needs the lock.
func (s *sandbox) due() (at time.Time, _ *runtime.Dismissal) {
	idleTime := time.Duration(s.IdleMS) * time.Millisecond
	switch {
	case s.State != lasting.Running:
	case s.TimeoutMS > 0:
		return s.Expires, &runtime.Dismissal{Cause: codes.Expired, After: time.Duration(s.TimeoutMS) * time.Millisecond}
	case s.connections == 0:
		return s.lastUsed.Add(idleTime), &runtime.Dismissal{Cause: codes.Idle, After: idleTime}
	}
	return time.Time{}, nil
}

// schedule needs the lock.
func (s *sandbox) schedule() {
	if s.timer != nil {
		s.timer.Stop()
	}
	if at, dismissal := s.due(); dismissal != nil {
		s.timer = time.AfterFunc(time.Until(at), func() {
			s.m.background(func() { s.logged(s.step(s.m.life, s.expire)) })
		})
	}
}

func (s *sandbox) expire() error {
	s.m.mu.Lock()
	at, dismissal := s.due()
	isDue := dismissal != nil && !time.Now().Before(at)
	isInUse := s.connections > 0
	if !isDue { // it was used meanwhile, or the clock was set back
		s.schedule()
	}
	s.m.mu.Unlock()
	if !isDue {
		return nil
	}
	if s.PausesOnExpiry {
		err := s.pauseAtExpiry(isInUse)
		if err == nil {
			return nil
		}
		s.logged(err)
	}
	return s.end(dismissal)
}

// pauseAtExpiry leaves no call waiting for a resume that nobody knows to ask for.
func (s *sandbox) pauseAtExpiry(isInUse bool) error {
	if isInUse && s.ResumesOnUse { // as if that use had resumed it
		expires := time.Now().UTC().Add(max(time.Duration(s.TimeoutMS)*time.Millisecond, leastRenewal))
		return s.update(func(r *sandboxRecord) { r.Expires = expires })
	}
	if err := s.pause(); err != nil {
		return err
	}
	s.endCalls()
	s.calls, s.endCalls = context.WithCancel(context.Background())
	return nil
}

func (v view) Kill(ctx context.Context, id string) error {
	_, err := callOn(ctx, v, id, func(_ context.Context, s *sandbox) (any, error) {
		s.stop(errkind.Ended.Errorf("the sandbox has been killed"))
		return nil, s.step(v.life, func() error { // it is no longer watched, so its caller's leaving must not stop this
			if s.End != nil {
				return s.discard()
			}
			return s.end(&runtime.Dismissal{Cause: codes.Killed, By: v.owner.Name})
		})
	})
	return err
}

// logged is for an error that no caller hears of.
func (s *sandbox) logged(err error) {
	if err != nil && s.m.life.Err() == nil {
		logrus.Warnf("the lasting sandbox %s: %v", s.ID, err)
	}
}
