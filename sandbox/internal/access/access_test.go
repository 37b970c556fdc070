package access

import (
	"context"
	"crypto/rand"
	"errors"
	"hardened/policy"
	"hardened/sandbox"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/registry"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var (
	alice = Caller{"alice", Submitter}
	bob   = Caller{"bob", Submitter}
)

// fakeBackend counts the calls that reach one of its sandboxes.
type fakeBackend struct {
	Backend
	sandboxes []sandbox.Sandbox
	calls     int
}

// backendFor has one sandbox for each owner, whose name is its id.
func backendFor(owners ...Caller) *fakeBackend {
	b := &fakeBackend{}
	for _, owner := range owners {
		b.sandboxes = append(b.sandboxes, sandbox.Sandbox{ID: owner.Name, Owner: owner.asOwner()})
	}
	return b
}

func (b *fakeBackend) Sandboxes() []sandbox.Sandbox { return slices.Clone(b.sandboxes) }

func (b *fakeBackend) Sandbox(id string) (sandbox.Sandbox, error) {
	for _, s := range b.sandboxes {
		if s.ID == id {
			return s, nil
		}
	}
	return sandbox.Sandbox{}, registry.NotFound(id)
}

// Run waits for its context if the source is "slow".
func (b *fakeBackend) Run(ctx context.Context, r sandbox.RunRequest, _ sandbox.Progress) (sandbox.Result, error) {
	if r.Source == "slow" {
		<-ctx.Done()
	}
	return sandbox.Result{Language: r.Language}, ctx.Err()
}

func (b *fakeBackend) Exec(context.Context, string, sandbox.ExecRequest, sandbox.Progress) (sandbox.Result, error) {
	return sandbox.Result{}, b.Destroy("")
}

func (b *fakeBackend) PutFile(string, string, io.Reader) error { return b.Destroy("") }

func (b *fakeBackend) OpenFile(string, string) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader("")), b.Destroy("")
}

func (b *fakeBackend) Destroy(string) error {
	b.calls++
	return nil
}

func admit(t *testing.T, quotas *Quotas, caller Caller, want error) *Request {
	t.Helper()
	request, err := quotas.Admit(caller)
	if !errors.Is(err, want) {
		t.Fatalf("%s: got the error %v, want %v", caller.Name, err, want)
	}
	return request
}

func TestOnlyItsOwnerAndOperatorsReachASandbox(t *testing.T) {
	for _, test := range []struct {
		caller, owner Caller
		isSeen        bool
	}{
		{alice, alice, true},
		{Root, alice, true},
		{bob, alice, false},
		{Caller{Root.Name, Submitter}, Root, false},
	} {
		backend, id := backendFor(test.owner), test.owner.Name
		r := admit(t, NewQuotas(backend, Quota{Requests: 1}), test.caller, nil)
		_, describeErr := r.Sandbox(id)
		_, execErr := r.Exec(t.Context(), id, sandbox.ExecRequest{}, sandbox.Progress{})
		errs := []error{describeErr, execErr, r.PutFile(id, "a", nil), r.CopyFile(io.Discard, id, "a"), r.Destroy(id)}
		for _, err := range errs {
			if test.isSeen != (err == nil) || err != nil && err.Error() != registry.NotFound(id).Error() {
				t.Errorf("%v: got the error %v", test, err)
			}
		}
		if listed := r.Sandboxes(); test.isSeen != (backend.calls > 0) || test.isSeen != (len(listed) > 0) {
			t.Errorf("%v: %d calls reached it, and the list is %v", test, backend.calls, listed)
		}
	}
}

func TestACallerSeesItsOwnLatestRuns(t *testing.T) {
	quotas := NewQuotas(backendFor(), Quota{Requests: 1})
	alices, bobs := admit(t, quotas, alice, nil), admit(t, quotas, bob, nil)
	_, _ = bobs.Run(t.Context(), sandbox.RunRequest{Language: "c"}, sandbox.Progress{})
	for range keptRuns + 1 {
		_, _ = alices.Run(t.Context(), sandbox.RunRequest{Language: "go"}, sandbox.Progress{})
	}
	if runs := bobs.Runs(); len(runs) != 1 || runs[0].Language != "c" {
		t.Errorf("bob sees %v", runs)
	}
	if own, all := len(alices.Runs()), len(admit(t, quotas, Root, nil).Runs()); own != keptRuns || all != keptRuns {
		t.Errorf("alice sees %d, and an operator %d", own, all)
	}
}

func TestRequestsAtTheQuotaPastItAndFreed(t *testing.T) {
	quotas := NewQuotas(nil, Quota{Requests: 2})
	first := admit(t, quotas, alice, nil)
	admit(t, quotas, alice, nil)
	admit(t, quotas, alice, sandbox.ErrBusy)
	admit(t, quotas, bob, nil)
	first.Close()
	admit(t, quotas, alice, nil)
}

func TestAFullServiceAdmitsOnlyOperators(t *testing.T) {
	quotas := NewQuotas(nil, Quota{Requests: 1})
	first := admit(t, quotas, alice, nil)
	for _, name := range []string{"b", "c", "d"} {
		admit(t, quotas, Caller{name, Submitter}, nil)
	}
	admit(t, quotas, bob, sandbox.ErrBusy)
	admit(t, quotas, Root, nil).Close()
	first.Close()
	admit(t, quotas, bob, nil)
}

func TestASlowBackendCallHoldsUpNoOtherCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quotas := NewQuotas(backendFor(alice, bob), Quota{Requests: 1})
		slow := admit(t, quotas, alice, nil)
		go func() { _, _ = slow.Run(t.Context(), sandbox.RunRequest{Source: "slow"}, sandbox.Progress{}) }()
		synctest.Wait()
		r := admit(t, quotas, bob, nil)
		defer r.Close()
		_, err := r.Run(t.Context(), sandbox.RunRequest{}, sandbox.Progress{})
		if err != nil || len(r.Runs()) != 1 || len(r.Sandboxes()) != 1 {
			t.Errorf("got the error %v, the runs %v and the sandboxes %v", err, r.Runs(), r.Sandboxes())
		}
	})
}

// creatingBackend has a real registry, which makes sandboxes that do nothing.
type creatingBackend struct {
	Backend
	registry *registry.Registry
}

type idleSandbox struct {
	instance.Instance
	id string
}

func (s idleSandbox) ID() string           { return s.id }
func (idleSandbox) Ended() <-chan struct{} { return nil }
func (idleSandbox) Remove()                {}

func (b creatingBackend) Create(ctx context.Context, _ sandbox.Confinement) (sandbox.Sandbox, error) {
	config := policy.Sandbox{Sandboxes: 9, IdleTime: time.Hour}
	e, err := b.registry.Create(ctx, config, func() (instance.Instance, error) {
		return idleSandbox{id: rand.Text()}, nil
	})
	if err != nil {
		return sandbox.Sandbox{}, err
	}
	return sandbox.Sandbox{Owner: e.Owner}, nil
}

func TestASandboxIsItsCreatorsAndCountsAgainstASubmittersQuota(t *testing.T) {
	backend := creatingBackend{registry: registry.New()}
	defer backend.registry.Close()
	quotas := NewQuotas(backend, Quota{Requests: 9, Sandboxes: 1})
	for _, step := range []struct {
		caller Caller
		want   error
	}{{alice, nil}, {alice, sandbox.ErrBusy}, {bob, nil}, {Root, nil}, {Root, nil}} {
		created, err := admit(t, quotas, step.caller, nil).Create(t.Context(), sandbox.Confinement{})
		if !errors.Is(err, step.want) || err == nil && created.Owner != step.caller.asOwner() {
			t.Errorf("%v: got %+v and the error %v", step, created, err)
		}
	}
}
