package access

import (
	"context"
	"errors"
	"hardened/sandbox"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func stream(t *testing.T, quotas *Quotas, caller Caller, want error) (*Request, context.Context) {
	t.Helper()
	request := admit(t, quotas, caller, nil)
	t.Cleanup(request.Close)
	ctx, err := request.Stream(t.Context())
	if !errors.Is(err, want) {
		t.Fatalf("%s: got the error %v, want %v", caller.Name, err, want)
	}
	if err != nil {
		request.Close()
	}
	return request, ctx
}

func TestStreamsAtTheQuotaPastItAndFreed(t *testing.T) {
	quotas := NewQuotas(nil, Quota{Requests: 1})
	var last *Request
	for range DefaultStreams {
		last, _ = stream(t, quotas, alice, nil)
	}
	if _, err := last.Stream(t.Context()); err != nil {
		t.Errorf("one that is a stream already got %v", err)
	}
	stream(t, quotas, alice, sandbox.ErrBusy)
	stream(t, quotas, bob, nil)
	last.Close()
	stream(t, quotas, alice, nil)
	stream(t, quotas, alice, sandbox.ErrBusy)
}

func TestAServiceFullOfStreamsTakesOnlyAnOperators(t *testing.T) {
	quotas := NewQuotas(nil, Quota{Requests: 1, Streams: 1})
	first, _ := stream(t, quotas, alice, nil)
	for _, name := range []string{"b", "c", "d"} {
		stream(t, quotas, Caller{name, Submitter}, nil)
	}
	stream(t, quotas, bob, sandbox.ErrBusy)
	roots, _ := stream(t, quotas, Root, nil)
	stream(t, quotas, Root, sandbox.ErrBusy)
	roots.Close()
	first.Close()
	stream(t, quotas, bob, nil)
}

// fakeSource knows no token, and has the versions that a test gives it.
type fakeSource struct {
	TokenSource
	versions sync.Map
	reloads  int
}

func (s *fakeSource) Confirm(TokenHash) (Caller, bool) { return Caller{}, false }
func (s *fakeSource) Reload()                          { s.reloads++ }

func (s *fakeSource) Version(caller Caller) string {
	version, _ := s.versions.LoadOrStore(caller, "first")
	return version.(string)
}

func TestAStreamEndsWithTheTokenThatItShowed(t *testing.T) {
	for _, next := range []string{"second", ""} {
		synctest.Test(t, func(t *testing.T) {
			source, quotas := &fakeSource{}, NewQuotas(nil, Quota{Requests: 2})
			quotas.Tokens = &Tokens{TokenSource: source}
			_, early := stream(t, quotas, alice, nil)
			_, others := stream(t, quotas, bob, nil)
			slow := admit(t, quotas, alice, nil)
			defer slow.Close()
			time.Sleep(time.Hour)
			if early.Err() != nil {
				t.Fatal("it has ended while its token was good")
			}
			source.versions.Store(alice, next)
			late, _ := slow.Stream(t.Context())
			_, renewed := stream(t, quotas, alice, nil)
			time.Sleep(2 * tokenCheckInterval)
			synctest.Wait()
			for _, ctx := range []context.Context{early, late} {
				if !errors.Is(context.Cause(ctx), Unauthorized) {
					t.Errorf("%q: one with the old token has %v", next, context.Cause(ctx))
				}
			}
			if others.Err() != nil || (renewed.Err() == nil) != (next != "") {
				t.Errorf("%q: another's has %v, and a later one %v", next, others.Err(), renewed.Err())
			}
		})
	}
}

func TestUnknownTokensShareTheirReloads(t *testing.T) {
	source := &fakeSource{}
	tokens := &Tokens{TokenSource: source}
	began := time.Now()
	var callers sync.WaitGroup
	for range 200 {
		callers.Go(func() {
			for range 3 {
				tokens.Holder("unknown")
			}
		})
	}
	callers.Wait()
	if most := int(time.Since(began)/leastRest) + 1; source.reloads < 3 || source.reloads > min(most, 100) {
		t.Errorf("there were %d reloads in %v", source.reloads, time.Since(began))
	}
}
