package manager

import (
	"context"
	"errors"
	"hardened/internal/linux"
	"hardened/runtime"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// creating is the state of a sandbox that counts for its owner's quota, and that nobody sees yet.
const creating lasting.State = ""

// sandbox is one that the manager has. The manager's lock guards its record, and the fields after that.
type sandbox struct {
	m *Manager
	// container and init, which is a pidfd, are set before anybody sees it. They are nil if it had ended by then.
	container *runtime.Container
	init      *os.File
	// steps has a value while it is being paused, resumed, copied or ended. Only such a step changes its record.
	steps chan struct{}
	// dials has a value for each connection to a port that is being made.
	dials chan struct{}
	// life ends when it is about to, which stops a long step.
	life context.Context
	stop context.CancelCauseFunc
	// ended is closed once it has got its End.
	ended chan struct{}
	// calls ends when it is paused at its expiry, and is then replaced. Only a step uses these two.
	calls    context.Context
	endCalls context.CancelFunc

	sandboxRecord
	// connections counts the open ones, and lastUsed is when the last was closed.
	connections int
	lastUsed    time.Time
	timer       *time.Timer
	samples     []sample
	notedUses   map[lasting.Owner]time.Time
}

func (m *Manager) newSandbox(record sandboxRecord) *sandbox {
	s := &sandbox{m: m, steps: make(chan struct{}, 1), sandboxRecord: record, lastUsed: time.Now()}
	s.dials = make(chan struct{}, maxDials)
	s.ended = make(chan struct{})
	s.notedUses = map[lasting.Owner]time.Time{}
	s.life, s.stop = context.WithCancelCause(m.life)
	s.calls, s.endCalls = context.WithCancel(context.Background())
	return s
}

func (s *sandbox) dir() string { return filepath.Join(sandboxesDir, s.ID) }

func (s *sandbox) describe() lasting.Sandbox {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	return s.description(time.Now())
}

// step runs a function when no other step is under way.
func (s *sandbox) step(ctx context.Context, function func() error) error {
	return inTurn(ctx, s.steps, function)
}

// inTurn runs a function when the channel has room.
func inTurn(ctx context.Context, turns chan struct{}, function func() error) error {
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
		return function()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// update is for a step. The change holds only if it could be saved.
func (s *sandbox) update(change func(*sandboxRecord)) error {
	next := s.sandboxRecord
	change(&next)
	if err := save(filepath.Join(s.dir(), sandboxFile), next); err != nil {
		return err
	}
	s.apply(change)
	return nil
}

func (s *sandbox) apply(change func(*sandboxRecord)) {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	change(&s.sandboxRecord)
	s.schedule()
}

// requireAlive is for a step.
func (s *sandbox) requireAlive() error {
	switch {
	case s.End == nil:
		return nil
	case s.End.HasFiles:
		return errkind.Ended.Errorf("the sandbox has ended (%s); a snapshot can still save its files", s.End.Reason)
	}
	return errkind.Ended.Errorf("the sandbox has ended (%s)", s.End.Reason)
}

// open finds the sandbox's container. The error is [runtime.ErrNotRunning] if that has ended.
func (s *sandbox) open() (isFrozen bool, _ error) {
	container, err := containers.Load(s.ID)
	if err != nil {
		return false, err
	}
	state, err := container.State()
	if err != nil {
		return false, err
	}
	pidfd, err := unix.PidfdOpen(state.PID, 0)
	if state.PID == 0 || errors.Is(err, unix.ESRCH) {
		return false, runtime.ErrNotRunning
	} else if err != nil {
		return false, os.NewSyscallError("pidfd_open", err)
	}
	init := linux.Pollable(pidfd, "init")
	// The id may have gone to another process. The state would not tell: an empty cgroup can still be frozen.
	if container.Signal(0) != nil {
		_ = init.Close()
		return false, runtime.ErrNotRunning
	}
	s.container, s.init = container, init
	return state.Status == "paused", nil
}

// watch clears the sandbox away when its first process ends by itself, or by the monitor's hand.
func (s *sandbox) watch() {
	context.AfterFunc(s.life, func() { _ = s.init.Close() })
	if linux.Await(s.init, unix.POLLIN) == nil {
		s.stop(holderapi.ErrEnded)
		s.logged(s.step(s.m.life, func() error { return s.end(nil) }))
	}
}
