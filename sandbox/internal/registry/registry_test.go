package registry

import (
	"context"
	"crypto/rand"
	"errors"
	"hardened/hooks/record"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/instance"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var config = policy.Sandbox{Sandboxes: 3, IdleTime: time.Minute}

// fake is a sandbox in which each command takes 10 ms of CPU time and is denied one write.
type fake struct {
	instance.Instance
	id    string
	ended chan struct{}
	// stall, unless it is nil, holds up Run, Wait and Remove until it is closed.
	stall     chan struct{}
	commands  int64
	isRemoved atomic.Bool
	idleTime  time.Duration
}

func newFake() *fake { return &fake{id: rand.Text(), ended: make(chan struct{})} }

func (f *fake) ID() string             { return f.id }
func (f *fake) Ended() <-chan struct{} { return f.ended }

func (f *fake) await() {
	if f.stall != nil {
		<-f.stall
	}
}

func (f *fake) Run(context.Context, runtime.Command) (record.Report, error) {
	f.await()
	f.commands++
	denial := record.Denial{Kind: record.WriteDenial, What: "/a"}
	for range f.commands {
		denial.Count++
	}
	return record.Report{Usage: record.Usage{CPUMS: 10 * f.commands}, Denials: []record.Denial{denial}}, nil
}

func (f *fake) Wait() (record.Report, error) {
	f.await()
	return record.Report{Verdict: record.Timeout}, nil
}

func (f *fake) Remove() { f.RemoveIdle(0) }

func (f *fake) RemoveIdle(idleTime time.Duration) {
	f.await()
	f.idleTime = idleTime
	f.isRemoved.Store(true)
}

func withRegistry(t *testing.T, test func(*testing.T, *Registry)) {
	synctest.Test(t, func(t *testing.T) {
		r := New()
		defer r.Close()
		test(t, r)
	})
}

func create(t *testing.T, r *Registry, owner Owner, sandbox *fake, want error) *Entry {
	t.Helper()
	e, err := r.Create(WithOwner(t.Context(), owner), config, func() (instance.Instance, error) { return sandbox, nil })
	expect(t, err, want)
	return e
}

func expect(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func run(r *Registry, id string) error {
	return r.Use(context.Background(), id, func(ctx context.Context, e *Entry) error {
		_, err := e.Run(ctx, runtime.Command{})
		return err
	})
}

func TestQuotasAtTheirEdgePastItAndFreed(t *testing.T) {
	withRegistry(t, func(t *testing.T, r *Registry) {
		alice, bob := Owner{Name: "alice", Quota: 2}, Owner{Name: "bob", Quota: 2}
		first := create(t, r, alice, newFake(), nil)
		create(t, r, alice, newFake(), nil)
		create(t, r, alice, newFake(), errkind.Busy)
		if e := create(t, r, bob, newFake(), nil); e.Owner != "bob" || first.Owner != "alice" {
			t.Errorf("the owners are %s and %s", first.Owner, e.Owner)
		}
		create(t, r, Owner{}, newFake(), errkind.Busy) // it has no quota, but the service is full
		expect(t, r.Remove(first.ID()), nil)
		expect(t, r.Remove(first.ID()), errkind.NotFound)
		create(t, r, alice, newFake(), nil)
	})
}

func TestASandboxHoldsItsSlotWhileItIsMadeAndFreesItIfThatFails(t *testing.T) {
	withRegistry(t, func(t *testing.T, r *Registry) {
		alice, broken := Owner{Name: "alice", Quota: 1}, errors.New("broken")
		_, err := r.Create(WithOwner(t.Context(), alice), config, func() (instance.Instance, error) {
			create(t, r, alice, newFake(), errkind.Busy)
			create(t, r, Owner{Name: "bob", Quota: 1}, newFake(), nil)
			return nil, broken
		})
		expect(t, err, broken)
		create(t, r, alice, newFake(), nil)
	})
}

func TestOnlyAnIdleSandboxIsRemovedAndIsToldWhy(t *testing.T) {
	withRegistry(t, func(t *testing.T, r *Registry) {
		alice, sandbox := Owner{Name: "alice", Quota: 1}, newFake()
		create(t, r, alice, sandbox, nil)
		expect(t, r.Use(t.Context(), sandbox.id, func(ctx context.Context, _ *Entry) error {
			expect(t, run(r, sandbox.id), nil) // the end of one call does not make it idle during another
			time.Sleep(time.Hour)
			return ctx.Err()
		}), nil)
		time.Sleep(config.IdleTime - time.Second)
		_, err := r.Get(sandbox.id)
		expect(t, err, nil)

		time.Sleep(2 * time.Second)
		_, err = r.Get(sandbox.id)
		expect(t, err, errkind.NotFound)
		if !sandbox.isRemoved.Load() || sandbox.idleTime != config.IdleTime {
			t.Errorf("it was removed as idle for %v", sandbox.idleTime)
		}
		create(t, r, alice, newFake(), nil)
	})
}

func TestRemovalEndsACallAndWaitsForIt(t *testing.T) {
	withRegistry(t, func(t *testing.T, r *Registry) {
		sandbox := newFake()
		create(t, r, Owner{}, sandbox, nil)
		expect(t, r.Use(t.Context(), sandbox.id, func(ctx context.Context, _ *Entry) error {
			go func() { _ = r.Remove(sandbox.id) }()
			synctest.Wait()
			if sandbox.isRemoved.Load() {
				t.Error("it was removed during a call")
			}
			return context.Cause(ctx)
		}), errkind.Ended)
	})
}

// If a call waited for a slow sandbox, synctest would report a deadlock, or the test would hang on a lock.
func TestSlowSandboxesHoldUpNoOtherCaller(t *testing.T) {
	withRegistry(t, func(t *testing.T, r *Registry) {
		stall := make(chan struct{})
		running, ending, leaving, quick := newFake(), newFake(), newFake(), newFake()
		for _, slow := range []*fake{running, ending, leaving} {
			slow.stall = stall
			create(t, r, Owner{Name: "alice"}, slow, nil)
		}
		go func() { _ = run(r, running.id) }()
		close(ending.ended)
		go func() { _ = r.Remove(leaving.id) }()
		synctest.Wait()

		create(t, r, Owner{Name: "bob"}, quick, nil)
		expect(t, run(r, quick.id), nil)
		expect(t, run(r, running.id), errkind.Busy)
		for _, e := range r.List() {
			if e.Ending() != nil {
				t.Errorf("an end is known before it is on record: %v", e.Ending())
			}
		}
		expect(t, r.Remove(quick.id), nil)

		close(stall)
		synctest.Wait()
		if e, _ := r.Get(ending.id); e.Ending().Verdict != record.Timeout {
			t.Errorf("it ended with %v", e.Ending())
		}
		expect(t, run(r, ending.id), errkind.Ended)
	})
}

func TestAReportIsItsCommandsOwn(t *testing.T) {
	withRegistry(t, func(t *testing.T, r *Registry) {
		e := create(t, r, Owner{}, newFake(), nil)
		for range 3 {
			report, err := e.Run(t.Context(), runtime.Command{})
			if err != nil || report.Usage.CPUMS != 10 || report.Denials[0].Count != 1 {
				t.Errorf("got %+v and the error %v", report, err)
			}
		}
	})
}

func TestCloseWaitsForARemovalThatIsUnderWay(t *testing.T) {
	withRegistry(t, func(t *testing.T, r *Registry) {
		leaving, staying := newFake(), newFake()
		leaving.stall = make(chan struct{})
		create(t, r, Owner{}, leaving, nil)
		create(t, r, Owner{}, staying, nil)
		go func() { _ = r.Remove(leaving.id) }()
		synctest.Wait()
		time.AfterFunc(time.Second, func() { close(leaving.stall) })
		r.Close()
		if !leaving.isRemoved.Load() || !staying.isRemoved.Load() || staying.idleTime != 0 {
			t.Error("a sandbox is left, or was taken to be idle")
		}
	})
}
