package sandbox

import (
	"context"
	"errors"
	"hardened/policy"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/pool"
	"hardened/sandbox/internal/registry"
	"strings"
	"testing"
	"testing/synctest"
)

// fake is a sandbox that can be started, unless it has an error.
type fake struct {
	instance.Instance
	err       error
	isRemoved bool
}

func (f *fake) Ended() <-chan struct{}                               { return nil }
func (f *fake) Start(string, policy.Allowance, *policy.Origin) error { return f.err }
func (f *fake) Remove()                                              { f.isRemoved = true }

func newService(t *testing.T) *Service {
	return &Service{life: t.Context(), registry: registry.New(), teardowns: make(chan struct{}, 1)}
}

func TestAWarmSandboxIsAcquiredAndReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t)
		warm := pool.New([]string{"a"}, 1, func(string) (instance.Instance, error) { return &fake{}, nil })
		defer warm.Close()
		synctest.Wait()
		sandbox, err := s.acquire(terms{settings: &settings{pool: warm}, profile: &policy.Profile{Name: "a"}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		s.release(sandbox)
		s.work.Wait()
		if !sandbox.(*fake).isRemoved {
			t.Error("it was not removed")
		}
	})
}

func TestASandboxThatDoesNotStartIsRemoved(t *testing.T) {
	s := newService(t)
	sandbox := &fake{err: &policy.Refusal{}}
	err := s.start(sandbox, terms{profile: &policy.Profile{}}, nil)
	s.work.Wait()
	if !errors.Is(err, sandbox.err) || !sandbox.isRemoved {
		t.Errorf("got %+v and the error %v", sandbox, err)
	}
}

func TestTheBoundOnSourceIsOnWhatWasSent(t *testing.T) {
	s := newService(t)
	s.life, s.end = context.WithCancel(t.Context())
	s.end() // so that a request gets no further than its check
	// Each of these characters has two bytes in UTF-16, and three in UTF-8.
	largest := "\xff\xfe" + strings.Repeat("\x00\x4e", MaxSourceSize/2-1)
	for source, want := range map[string]error{largest: errClosed, largest + "\x00": ErrTooLarge} {
		if _, err := s.Run(t.Context(), RunRequest{Source: source}, Progress{}); !errors.Is(err, want) {
			t.Errorf("%d bytes: got the error %v, want %v", len(source), err, want)
		}
	}
}
