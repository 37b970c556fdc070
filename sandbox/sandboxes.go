package sandbox

import (
	"context"
	"hardened/hooks/record"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/pipeline"
	"hardened/sandbox/internal/registry"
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
	// Owner names the caller of a server who created it. It is empty for one that was created directly.
	Owner string `json:"-"`
}

// Create returns a sandbox whose budgets have started.
func (s *Service) Create(ctx context.Context, confinement Confinement) (Sandbox, error) {
	if err := confinement.check(); err != nil {
		return Sandbox{}, err
	}
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return Sandbox{}, err
	}
	defer leave()
	settings, err := s.current()
	if err != nil {
		return Sandbox{}, err
	}
	t, err := settings.terms(confinement, "")
	if err != nil {
		return Sandbox{}, err
	}
	t.owner = registry.OwnerOf(ctx).Caller
	e, err := s.registry.Create(ctx, settings.Sandbox, func() (instance.Instance, error) {
		sandbox, err := s.acquire(t, nil)
		if err == nil && ctx.Err() != nil { // nobody would learn its id, and it would keep its slot until it was idle
			s.release(sandbox)
			err = context.Cause(ctx)
		}
		return sandbox, err
	})
	return describe(e), err
}

// describe gives the zero value for nil.
func describe(e *registry.Entry) Sandbox {
	if e == nil {
		return Sandbox{}
	}
	sandbox := Sandbox{
		ID: e.ID(), Profile: e.Profile().Name, Limits: e.Limits(), Created: e.Created, Owner: e.Owner,
		Verdict: record.Running,
	}
	if ending := e.Ending(); ending != nil {
		sandbox.Verdict = ending.Verdict
		sandbox.Reason = ending.Reason
	}
	return sandbox
}

// Sandbox describes one. That does not keep it from being idle.
func (s *Service) Sandbox(id string) (Sandbox, error) {
	e, err := s.registry.Get(id)
	return describe(e), err
}

// Sandboxes describes them all, the oldest first.
func (s *Service) Sandboxes() []Sandbox {
	sandboxes := []Sandbox{}
	for _, e := range s.registry.List() {
		sandboxes = append(sandboxes, describe(e))
	}
	return sandboxes
}

// Exec runs a command, one at a time in each sandbox. When it ends, or the context does, all that it started is killed.
// The usage, the denials and the traffic are the command's own, but for the peak of memory, which is the sandbox's.
func (s *Service) Exec(ctx context.Context, id string, request ExecRequest, progress Progress) (Result, error) {
	if err := request.check(); err != nil {
		return Result{}, err
	}
	command := runtime.Command{
		Args: request.Command, Env: request.Env, Stdin: inputOf(request.Input, request.Stdin),
		Timeout: time.Duration(request.TimeoutMS) * time.Millisecond,
	}
	var e pipeline.Ending
	err := s.use(ctx, id, func(ctx context.Context, entry *registry.Entry) (err error) {
		e, err = pipeline.Execute(ctx, entry, command, progress.listener())
		return err
	})
	if err != nil {
		return Result{}, err
	}
	explanation := e.Explain(explain.Source{}, nil)
	return Result{Outcome: outcomeOf(e), Execution: executionOf(e, MaxKeptOutput), Explanation: explanation}, nil
}

func (s *Service) use(ctx context.Context, id string, function func(context.Context, *registry.Entry) error) error {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	return s.registry.Use(ctx, id, function)
}

// Destroy ends a sandbox, and any command in it.
func (s *Service) Destroy(id string) error {
	if s.life.Err() != nil {
		return errClosed
	}
	return s.registry.Remove(id)
}
