package sandbox

import (
	"context"
	"hardened/hooks/record"
	"hardened/policy"
	"hardened/sandbox/internal/instance"
	"maps"
	"slices"
	"sync"
	"time"
)

// Sandbox describes one that was created and not yet destroyed.
type Sandbox struct {
	// ID cannot be guessed. It is also the sandbox's id in the audit log.
	ID      string        `json:"id"`
	Profile string        `json:"profile"`
	Limits  policy.Limits `json:"limits"`
	Created time.Time     `json:"created"`
	// Verdict is "running" until the sandbox has been killed, and Reason then says why.
	Verdict record.Verdict `json:"verdict"`
	Reason  string         `json:"reason,omitempty"`
}

// session is a sandbox that a caller holds.
type session struct {
	*instance.Box
	created  time.Time
	idleTime time.Duration
	// life ends when it is destroyed, which then waits for the calls.
	life  context.Context
	end   context.CancelFunc
	calls sync.WaitGroup

	putting sync.Mutex
	puts    int // of new names

	running sync.Mutex
	before  record.Report // as of the last command's end

	// These are under the service's lock.
	users int
	idle  *time.Timer
}

// Create returns a sandbox whose budgets have started.
func (s *Service) Create(ctx context.Context, confinement Confinement) (Sandbox, error) {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return Sandbox{}, err
	}
	defer leave()
	settings, err := s.current()
	if err != nil {
		return Sandbox{}, err
	}
	t, err := settings.terms(confinement, policy.Language{})
	if err != nil {
		return Sandbox{}, err
	}
	if !s.reserve(settings.Sandboxes) {
		return Sandbox{}, errorf(ErrBusy, "there are %d sandboxes, which is the most; destroy one, or try again later", settings.Sandboxes)
	}
	b, err := s.take(settings, t, nil)
	if err == nil && ctx.Err() != nil { // nobody would learn its id, and it would keep its place until it was idle
		s.discard(b)
		err = context.Cause(ctx)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.creating--
	if err != nil {
		return Sandbox{}, err
	}
	held := &session{Box: b, created: time.Now().UTC(), idleTime: settings.IdleTime}
	held.life, held.end = context.WithCancel(context.Background())
	held.idle = time.AfterFunc(held.idleTime, func() { _ = s.Destroy(b.ID) })
	s.sessions[b.ID] = held
	return held.asCreated(), nil
}

func (s *Service) reserve(most int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	hasRoom := len(s.sessions)+s.creating < most
	if hasRoom {
		s.creating++
	}
	return hasRoom
}

func (held *session) asCreated() Sandbox {
	return Sandbox{ID: held.ID, Profile: held.Profile.Name, Limits: held.Limits(), Created: held.created, Verdict: record.Running}
}

func (held *session) describe() Sandbox {
	sandbox := held.asCreated()
	if held.HasEnded() {
		report, err := held.Ending()
		if sandbox.Verdict, sandbox.Reason = report.Verdict, report.Reason; err != nil {
			sandbox.Verdict, sandbox.Reason = record.MonitorLost, err.Error()
		}
	}
	return sandbox
}

func noSuchSandbox(id string) error {
	return errorf(ErrNotFound, "there is no sandbox %.64q; one that is left idle is destroyed", id)
}

// use keeps a sandbox from being idle, or gone, while a function runs. The context ends if it is destroyed.
func (s *Service) use(ctx context.Context, id string, function func(context.Context, *session) error) error {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	s.mu.Lock()
	held := s.sessions[id]
	if held != nil {
		held.calls.Add(1)
		held.users++
		held.idle.Stop()
	}
	s.mu.Unlock()
	if held == nil {
		return noSuchSandbox(id)
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if held.users--; held.users == 0 && s.sessions[id] == held {
			held.idle.Reset(held.idleTime)
		}
		held.calls.Done()
	}()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(held.life, func() { cancel(errorf(ErrEnded, "the sandbox was destroyed")) })()
	return function(ctx, held)
}

// Sandbox describes one. That does not keep it from being idle.
func (s *Service) Sandbox(id string) (Sandbox, error) {
	s.mu.Lock()
	held := s.sessions[id]
	s.mu.Unlock()
	if held == nil {
		return Sandbox{}, noSuchSandbox(id)
	}
	return held.describe(), nil
}

// Sandboxes describes them all, the oldest first.
func (s *Service) Sandboxes() []Sandbox {
	s.mu.Lock()
	all := slices.SortedFunc(maps.Values(s.sessions), func(a, b *session) int { return a.created.Compare(b.created) })
	s.mu.Unlock()
	sandboxes := []Sandbox{}
	for _, held := range all {
		sandboxes = append(sandboxes, held.describe())
	}
	return sandboxes
}

// Destroy ends a sandbox, and any command in it.
func (s *Service) Destroy(id string) error {
	_, leave, err := s.enter(context.Background())
	if err != nil {
		return err
	}
	defer leave()
	return s.destroy(id)
}

func (s *Service) destroy(id string) error {
	s.mu.Lock()
	held := s.sessions[id]
	delete(s.sessions, id)
	s.mu.Unlock()
	if held == nil {
		return noSuchSandbox(id)
	}
	held.idle.Stop()
	held.end()
	held.calls.Wait()
	held.Discard()
	return nil
}
