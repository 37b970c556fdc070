package container

import (
	"encoding/json"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// fake is a container's host, keeper and audit log, in a bubble of [synctest]. Its workload uses one CPU.
type fake struct {
	*Container
	began  time.Time
	exited chan struct{}
	// log and keeper are stalled while they are empty.
	log, keeper chan struct{}

	mu sync.Mutex
	// history has each write that has been made, and "KILLED" for the kill.
	history  []string
	entries  []record.Entry
	seen     assess.Observation
	killedAt time.Duration
	stderr   string
	// killErr and logErr are the errors of the next kill and of each append.
	killErr, logErr error
}

// bootedAt keeps the clock from zero, which means never.
const bootedAt = time.Hour

// withFake runs a test on a container that has just been started under a profile, and then ends the container.
// The bubble fails the test if a goroutine is left.
func withFake(t *testing.T, keys string, test func(*testing.T, *fake)) {
	t.Helper()
	size := policy.Limits{Memory: 1 << 30, MilliCPUs: 2000, Tasks: 4096}
	config, err := policy.ParseConfig("", []byte("[profiles.default]\n"+keys), policy.Node{Size: size})
	if err != nil {
		t.Fatal(err)
	}
	profile, _ := config.Profile("default")
	synctest.Test(t, func(t *testing.T) {
		f := newFake()
		node := NewNode(t.TempDir(), fakeLog{f}, new(keeper.Store))
		f.start(t, node, "token", profile)
		test(t, f)
		resume(f.log)
		resume(f.keeper)
		node.Abandon()
	})
}

func newFake() *fake {
	f := &fake{
		began: time.Now(), exited: make(chan struct{}),
		log: make(chan struct{}, 1), keeper: make(chan struct{}, 1),
	}
	resume(f.log)
	resume(f.keeper)
	return f
}

func (f *fake) start(t *testing.T, node *Node, token string, profile *policy.Profile) {
	t.Helper()
	request := monitorapi.Request{Token: token, Registration: &monitorapi.Registration{Profile: profile}}
	f.Container, _ = node.newContainer(request, func(c *Container) error {
		c.cgroup = new(proc.Cgroup)
		c.bind(assess.New(c.who, profile, profile.Limits, nil), fakeHost{f}, fakeStore{f}, nil)
		return nil
	})
	f.follow()
	if err := f.Start(monitorapi.Request{Operation: monitorapi.Start}); err != nil {
		t.Fatal(err)
	}
	f.take()
}

func stall(sink chan struct{}) { <-sink }

func resume(sink chan struct{}) {
	select {
	case sink <- struct{}{}:
	default:
	}
}

func (f *fake) write(sink chan struct{}, what string) {
	stall(sink)
	resume(sink)
	f.locked(func() { f.history = append(f.history, what) })
}

func (f *fake) locked(use func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	use()
}

// take waits until nothing more can happen, and returns what has since the last call, but for some kinds.
func (f *fake) take(without ...string) (history string) {
	synctest.Wait()
	f.locked(func() {
		kept := slices.DeleteFunc(f.history, func(what string) bool { return slices.Contains(without, what) })
		history = strings.Join(kept, " ")
		f.history = nil
	})
	return history
}

// exit ends the first process. The caller holds the lock.
func (f *fake) exit(status syscall.WaitStatus) {
	f.seen.Status = status
	f.seen.ExitedAt = bootedAt + time.Since(f.began)
	close(f.exited)
}

type fakeLog struct{ *fake }

func (f fakeLog) Note(entry record.Entry) error {
	f.write(f.log, string(entry.Event))
	f.locked(func() { f.entries = append(f.entries, entry) })
	return nil
}

func (f fakeLog) Queue(entry record.Entry) error { return f.Note(entry) }

func (f fakeLog) Append(entry record.Entry) error {
	if f.logErr != nil {
		return f.logErr
	}
	return f.Note(entry)
}

type fakeStore struct{ *fake }

// Put counts progress that has a verdict as "reason".
func (f fakeStore) Put(name string, value any, _ ...int) {
	var progress assess.Progress
	if name == "progress" && json.Unmarshal(value.(json.RawMessage), &progress) == nil && progress.Verdict != "" {
		name = "reason"
	}
	f.write(f.keeper, name)
}

type fakeHost struct{ f *fake }

func (h fakeHost) Now() time.Duration    { return bootedAt + time.Since(h.f.began) }
func (h fakeHost) CPU() time.Duration    { return time.Since(h.f.began) }
func (fakeHost) WrittenByLiving() int64  { return 0 }
func (fakeHost) WorkingSet(int64) int64  { return 0 }
func (fakeHost) LimitUpload(int64) error { return nil }
func (fakeHost) MemoryPeak() int64       { return 0 }
func (fakeHost) RefusedTasks() int64     { return 0 }
func (fakeHost) Holding() record.Holding { return record.Holding{} }

func (h fakeHost) WriteStderr(line string) { h.f.locked(func() { h.f.stderr += line }) }

func (h fakeHost) Observe() (seen assess.Observation, _ error) {
	h.f.locked(func() { seen = h.f.seen })
	return seen, nil
}

func (h fakeHost) HasEnded() bool {
	seen, _ := h.Observe()
	return seen.ExitedAt != 0
}

func (h fakeHost) Wait() error {
	<-h.f.exited
	return nil
}

func (h fakeHost) Kill() (err error) {
	f := h.f
	f.locked(func() {
		err = f.killErr
		f.killErr = nil
		if err == nil && f.seen.ExitedAt == 0 {
			f.killedAt = time.Since(f.began)
			f.history = append(f.history, "KILLED")
			f.exit(syscall.WaitStatus(syscall.SIGKILL))
		}
	})
	return err
}
