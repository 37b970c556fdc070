package registry

import (
	"context"
	"hardened/hooks/record"
	"hardened/internal/node/budget"
	"hardened/runtime"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/instance"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Entry is a sandbox that outlives its commands.
type Entry struct {
	instance.Instance
	Owner   string
	Created time.Time

	// life ends when it is removed, which then waits for the calls.
	life   context.Context
	end    context.CancelFunc
	calls  sync.WaitGroup
	ending atomic.Pointer[record.Report]

	running sync.Mutex
	before  record.Report // as of the last command's end

	// These are under the registry's lock.
	users    int
	idle     *time.Timer
	idleTime time.Duration
}

// Ending never waits. It is nil until the sandbox's end is on record.
func (e *Entry) Ending() *record.Report { return e.ending.Load() }

func (e *Entry) watch() {
	select {
	case <-e.Ended():
		e.awaitEnding()
	case <-e.life.Done():
	}
}

// awaitEnding waits for the record of a sandbox that has ended. For one that has not, it returns nil.
func (e *Entry) awaitEnding() *record.Report {
	if !instance.HasEnded(e) {
		return nil
	}
	report, err := e.Wait()
	if err != nil {
		report = record.Report{Verdict: record.MonitorLost, Reason: err.Error()}
	}
	e.ending.Store(&report)
	return &report
}

// Run refuses a second command beside the first. Its report leaves out what earlier commands did.
func (e *Entry) Run(ctx context.Context, command runtime.Command) (record.Report, error) {
	if !e.running.TryLock() {
		return record.Report{}, errkind.Busy.Errorf("the sandbox is running a command, and takes one at a time")
	}
	defer e.running.Unlock()
	if end := e.awaitEnding(); end != nil {
		return record.Report{}, errkind.Ended.Errorf(
			"the sandbox has ended (%s: %s), and none is restarted; create another", end.Verdict, end.Reason)
	}
	began := time.Now()
	report, err := e.Instance.Run(ctx, command)
	if err != nil {
		return report, err
	}
	e.awaitEnding() // so that whoever hears of the end from this command also finds it in a description
	own := since(e.before, report, time.Since(began))
	e.before = report
	return own, nil
}

func since(before, now record.Report, elapsed time.Duration) record.Report {
	for _, b := range budget.All {
		if b.Verdict != "" {
			*b.Used(&now.Usage) -= *b.Used(&before.Usage)
		}
	}
	now.Usage.WallMS = min(elapsed.Milliseconds(), now.Usage.WallMS) // the sandbox's clock ran between commands too
	var denials []record.Denial
	for _, denial := range now.Denials {
		isSame := func(d record.Denial) bool { return d.Kind == denial.Kind && d.What == denial.What }
		if at := slices.IndexFunc(before.Denials, isSame); at >= 0 {
			denial.Count -= before.Denials[at].Count
		}
		if denial.Count > 0 {
			denials = append(denials, denial)
		}
	}
	now.Denials = denials
	now.Reached = reachedSince(before.Reached, now.Reached)
	return now
}

func reachedSince(before, now []record.Traffic) (reached []record.Traffic) {
	for _, traffic := range now {
		isSame := func(t record.Traffic) bool { return t.Kind == traffic.Kind && t.Destination == traffic.Destination }
		at := slices.IndexFunc(before, isSame)
		if at >= 0 {
			traffic.Connections -= min(traffic.Connections, before[at].Connections)
			traffic.SentBytes -= min(traffic.SentBytes, before[at].SentBytes)
			traffic.ReceivedBytes -= min(traffic.ReceivedBytes, before[at].ReceivedBytes)
		}
		if at < 0 || traffic.Connections+traffic.SentBytes+traffic.ReceivedBytes > 0 {
			reached = append(reached, traffic)
		}
	}
	return reached
}
