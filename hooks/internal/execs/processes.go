package execs

import (
	"errors"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/proc"
	"hardened/internal/plaintext"
	"hardened/policy"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// forkTimeout is how long a fork may take before it is taken to have failed.
const forkTimeout = time.Second

// forkQueue lets one fork through at a time, since a count of processes misses one that is still under way.
type forkQueue struct {
	sync.Mutex
	// thread made the last fork that was let through, when the kernel had seen so many.
	thread     int
	seenBefore uint64
	at         time.Duration
}

// mayBeUnderWay is asked for another fork, when the kernel has seen so many.
func (q *forkQueue) mayBeUnderWay(thread int, seen uint64) bool {
	return q.thread != 0 && q.thread != thread && seen == q.seenBefore && proc.Now()-q.at < forkTimeout
}

// countProcesses counts the workload's, of which the launcher is none.
func (t *Table) countProcesses() (int64, error) {
	members, err := t.Cgroup.Members()
	count := int64(len(members))
	if t.launcher.newest() != nil {
		count--
	}
	return count, err
}

func (t *Table) decideFork(call proc.Call) {
	q := &t.forks
	q.Lock()
	defer q.Unlock()
	seen, err := t.Attachment.Observe()
	for err == nil && q.mayBeUnderWay(call.Thread, seen.Forks) {
		time.Sleep(max(50*time.Microsecond, (proc.Now()-q.at)/4))
		seen, err = t.Attachment.Observe()
	}
	q.thread = 0
	count, countErr := t.countProcesses()
	if err != nil || countErr != nil || count >= t.State.Limits().Processes {
		t.State.Apply(func(state *assess.State) { state.RefusedFork(proc.Now()) })
		call.Fail(unix.EAGAIN)
	} else if call.Continue() {
		q.thread, q.seenBefore, q.at = call.Thread, seen.Forks, proc.Now()
	}
}

// findRoom ends an exec that was admitted together with others, if limits.processes cannot hold them all.
// Each is gone before the next is counted, so that the last ones do run.
func (cmd *command) findRoom() error {
	t := cmd.table
	limit := t.State.Limits().Processes
	if limit == 0 {
		return nil
	}
	t.forks.Lock()
	defer t.forks.Unlock()
	if count, err := t.countProcesses(); err != nil || count <= limit {
		return err
	}
	process, err := proc.OpenProcess(cmd.PID)
	if err != nil {
		return err
	}
	defer process.Close()
	var refusal *policy.Refusal
	t.State.Locked(func(state *assess.State) { refusal = state.NoFurtherProcess() })
	if refusal != nil && t.Refuse(cmd.Program, refusal) {
		process.WriteStderr(plaintext.Line("hardened: " + refusal.Error()))
	}
	return errors.Join(errors.New("limits.processes leaves no room"), process.Kill())
}
