package manager

import (
	"cmp"
	"context"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"maps"
	"slices"
	"time"
)

// view is a [lasting.Backend]. Each of its methods finds a sandbox or a snapshot only through sees.
type view struct {
	*Manager
	owner lasting.Owner
}

func (v view) sees(owner lasting.Owner) bool { return v.owner.IsOperator || v.owner == owner }

func untilEither(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// call claims the store, and admits a function.
func call[T any](ctx context.Context, v view, function func(context.Context) (T, error)) (T, error) {
	return admit(ctx, v, func(ctx context.Context) (none T, _ error) {
		if err := v.Claim(); err != nil {
			return none, err
		}
		return function(ctx)
	})
}

// admit runs a function, whose context ends with the manager too.
func admit[T any](ctx context.Context, v view, function func(context.Context) (T, error)) (none T, _ error) {
	if !v.join() {
		return none, errClosed
	}
	defer v.work.Done()
	ctx, cancel := untilEither(ctx, v.life)
	defer cancel()
	return function(ctx)
}

// callOn admits a function for one sandbox. The error is the same for one that is gone as for another's.
// It claims nothing, since a request is looked up before its token can be checked.
func callOn[T any](ctx context.Context, v view, id string, use func(context.Context, *sandbox) (T, error)) (T, error) {
	return admit(ctx, v, func(ctx context.Context) (none T, _ error) {
		v.mu.Lock()
		s := v.sandboxes[id]
		isSeen := s != nil && s.State != creating && v.sees(s.Owner)
		v.mu.Unlock()
		if !isSeen {
			return none, errkind.NotFound.Errorf("there is no lasting sandbox %.64q", id)
		}
		if err := s.awaitEnding(ctx); err != nil {
			return none, err
		}
		return use(ctx, s)
	})
}

func (v view) Get(ctx context.Context, id string) (lasting.Sandbox, error) {
	return callOn(ctx, v, id, func(_ context.Context, s *sandbox) (lasting.Sandbox, error) { return s.describe(), nil })
}

func (v view) List(ctx context.Context) ([]lasting.Sandbox, error) {
	return call(ctx, v, func(context.Context) ([]lasting.Sandbox, error) {
		v.mu.Lock()
		defer v.mu.Unlock()
		seen := []lasting.Sandbox{}
		for _, s := range v.oldestFirst() {
			if s.State != creating && v.sees(s.Owner) {
				seen = append(seen, s.description(time.Now()))
			}
		}
		return seen, nil
	})
}

// oldestFirst needs the lock.
func (m *Manager) oldestFirst() []*sandbox {
	return slices.SortedFunc(maps.Values(m.sandboxes), func(a, b *sandbox) int { return a.Created.Compare(b.Created) })
}

func (v view) Report(ctx context.Context, id string) (record.Report, error) {
	return callOn(ctx, v, id, func(context.Context, *sandbox) (record.Report, error) { return hooks.Why(id) })
}

func (v view) Templates(context.Context) ([]lasting.Template, error) {
	config, err := v.config.Load()
	if err != nil {
		return nil, err
	}
	templates := []lasting.Template{}
	defined := config.Sandbox().Templates
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		profile := cmp.Or(defined[name].Profile, lasting.DefaultProfile)
		templates = append(templates, lasting.Template{Name: name, Image: defined[name].Image, Profile: profile})
	}
	return templates, nil
}
