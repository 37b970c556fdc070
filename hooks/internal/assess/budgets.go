package assess

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/isolation"
	"hardened/internal/node/budget"
	"hardened/policy"
	"slices"
	"time"
)

const (
	shortestWait = 4 * time.Millisecond
	longestWait  = time.Second
	// memoryWait is for a profile that kills on memory. Between two looks, the cap itself holds.
	memoryWait = 50 * time.Millisecond
	// idleWait is for a container near its disk budget that has not run since the last look.
	idleWait = 20 * time.Millisecond
	// fastestWrites is in bytes a second. A container that beats it overshoots its disk budget by more.
	fastestWrites = 4 << 30
)

// Measurement is what the monitor has read of a container's counters. What it has not read is zero.
type Measurement struct {
	// Totals has each counter that a budget takes as it is.
	Totals                               record.Usage
	CPU                                  time.Duration
	BytesWritten, WorkingSet, MemoryPeak int64
	// RefusedTasks counts the forks and threads that failed at the cap on tasks.
	RefusedTasks int64
}

// Start notes the moment at which the workload began, and the CPU time that building the container took.
func (s *State) Start(now, setupCPU time.Duration) {
	if s.StartedAt == 0 {
		s.StartedAt = now
		s.SetupCPU = setupCPU
	}
}

// Pause stops the container's clock.
func (s *State) Pause(now time.Duration) {
	if !s.IsPaused() {
		s.PausedAt = now
	}
}

// Resume undoes Pause.
func (s *State) Resume(now time.Duration) {
	if s.IsPaused() && s.StartedAt != 0 {
		s.Paused += now - max(s.PausedAt, s.StartedAt)
	}
	s.PausedAt = 0
}

// IsPaused reports whether the container's clock is stopped.
func (s *State) IsPaused() bool { return s.PausedAt != 0 }

// Elapsed returns for how long the container has run, without its pauses.
func (s *State) Elapsed(now time.Duration) time.Duration {
	if s.StartedAt == 0 {
		return 0
	}
	for _, stop := range []time.Duration{s.seen.ExitedAt, s.PausedAt} {
		if stop != 0 {
			now = min(now, stop)
		}
	}
	return max(now-s.StartedAt-s.Paused, 0)
}

// Measure takes in counters. None of them ever falls.
func (s *State) Measure(now time.Duration, m Measurement) {
	s.most.CPU = max(s.most.CPU, m.CPU)
	s.most.BytesWritten = max(s.most.BytesWritten, m.BytesWritten)
	s.most.MemoryPeak = max(s.most.MemoryPeak, m.MemoryPeak)
	for _, b := range budget.All {
		if b.Used != nil {
			most := b.Used(&s.most.Totals)
			*most = max(*most, *b.Used(&m.Totals))
		}
	}
	if more := m.RefusedTasks - s.RefusedTasks; more > 0 {
		s.RefusedTasks = m.RefusedTasks
		s.refusedTasks(now, uint64(more))
	}
	settings := s.Profile.Detection
	if s.Detector.Memory(now, m.WorkingSet, s.Limits.Memory) && settings.KillsOnMemory {
		const format = "held %s of its %s of memory; detection.kill_on_memory ends it past %d%%"
		reason := fmt.Sprintf(format, size(m.WorkingSet), size(s.Limits.Memory), settings.MemoryPercent)
		s.kill(record.MemoryExceeded, reason, s.overMemory())
	}
}

func (s *State) refusedTasks(now time.Duration, times uint64) {
	limit := fmt.Sprintf("the cap of %d tasks", s.Limits.Tasks)
	attempt := policy.Attempt{Code: codes.Tasks, Subject: "tasks", Limit: s.Limits.Tasks}
	s.deny(now, denial{kind: record.SyscallDenial, what: "a fork or a thread past " + limit, Attempt: attempt}, times)
	s.Detector.ForkRefused(now, limit)
	// Such a kernel would crash, and leave no better reason.
	if kind := isolation.Of(s.Profile.Isolation); !kind.Has(isolation.SurvivesTaskLimit) {
		s.kill(record.PolicyViolation, "reached "+limit+", which "+kind.Kernel+"'s kernel does not survive", attempt)
	}
}

func (s *State) overMemory() policy.Attempt {
	return policy.Attempt{Code: codes.Memory, Subject: "memory", Limit: s.Limits.Memory}
}

func overBudget(key string, limit int64) policy.Attempt {
	return policy.Attempt{Code: codes.Budget, Subject: key, Limit: limit}
}

func (s *State) refuseExec(what, key string, limit int64, state string) *policy.Refusal {
	fix := s.Profile.FixFor(overBudget(key, limit))
	why := fmt.Sprintf("limits.%s is %d, and all are %s", key, limit, state)
	return &policy.Refusal{What: what, Why: why, Code: codes.Budget, Fix: fix, Hint: fix.ForRunning("")}
}

// Reserve charges the disk budget with space that is taken without being written.
func (s *State) Reserve(bytes int64) { s.Reserved += min(max(bytes, 0), 1<<52) }

// CheckExec refuses a command from outside that a budget has no room for. The container has so many processes.
func (s *State) CheckExec(processes int64) *policy.Refusal {
	switch limits := s.Limits; {
	case limits.Execs > 0 && s.Execs >= limits.Execs:
		return s.refuseExec("a further exec", "execs", limits.Execs, "used")
	case limits.Processes > 0 && processes >= limits.Processes:
		return s.NoFurtherProcess()
	}
	return nil
}

// CountExec counts a command that was let in.
func (s *State) CountExec(now time.Duration) {
	s.Execs++
	s.Detector.Execs(now, s.Execs, s.Limits.Execs)
}

// NoFurtherProcess is the refusal of an exec at limits.processes.
func (s *State) NoFurtherProcess() *policy.Refusal {
	return s.refuseExec("a further process", "processes", s.Limits.Processes, "running")
}

// ExecTimedOut counts a command that was ended at limits.exec_time, and returns the words for that.
func (s *State) ExecTimedOut(now time.Duration, program string) string {
	reason := fmt.Sprintf("%s ran past limits.exec_time of %v", program, milliseconds(s.Limits.ExecMS))
	s.denyListed(now, denial{kind: record.ExecDenial, what: reason, Attempt: overBudget("exec_time", s.Limits.ExecMS)})
	return reason
}

func (s *State) usage(now time.Duration) record.Usage {
	usage := s.most.Totals
	usage.MemoryPeakBytes = s.most.MemoryPeak
	usage.Execs = s.Execs
	if s.StartedAt != 0 {
		usage.WallMS = s.Elapsed(now).Milliseconds()
		usage.CPUMS = max(s.most.CPU-s.SetupCPU, 0).Milliseconds()
		usage.DiskWrittenBytes = s.most.BytesWritten + s.Reserved
	}
	return usage
}

// checkBudgets also holds for a container that has ended, so that no verdict depends on when the monitor looked.
func (s *State) checkBudgets(now time.Duration) {
	used := s.usage(now)
	for _, b := range slices.Backward(budget.All) {
		if limit := b.Limit(&s.Limits); b.Verdict != "" && limit > 0 && *b.Used(&used) > limit {
			s.kill(b.Verdict, "", overBudget(b.Key, limit))
		}
	}
}

// reason gives the reason for the verdict, with the usage as it is now.
func (s *State) reason(now time.Duration) string {
	b, ok := budget.ByVerdict(s.Verdict)
	if !ok || s.Reason != "" { // a sandbox that is idle or has expired has a budget's verdict, and its own reason
		return s.Reason
	}
	used := s.usage(now)
	return fmt.Sprintf("%s; limits.%s is %s", b.Overran(*b.Used(&used)), b.Key, b.Unit().Format(b.Limit(&s.Limits)))
}

// NextLook returns how long the monitor may wait before a budget could have run out, on a node with so many CPUs.
func (s *State) NextLook(now time.Duration, cpus int, isIdle bool) time.Duration {
	wait := longestWait - now%longestWait // on the second, so that one waking serves every container
	if s.StartedAt == 0 || s.IsPaused() || s.Verdict != "" {
		return wait
	}
	used := s.usage(now)
	budgets := s.Limits
	if s.Profile.Detection.KillsOnMemory {
		wait = min(wait, memoryWait)
	}
	if budgets.CPUMS > 0 {
		wait = min(wait, milliseconds(budgets.CPUMS-used.CPUMS)/time.Duration(cpus))
	}
	if budgets.DiskWrite > 0 {
		left := min(budgets.DiskWrite-used.DiskWrittenBytes, fastestWrites)
		untilFull := time.Duration(left) * time.Second / fastestWrites
		if isIdle {
			untilFull = max(untilFull, idleWait)
		}
		wait = min(wait, untilFull)
	}
	wait = max(wait, shortestWait)
	if budgets.WallMS > 0 {
		wait = min(wait, milliseconds(budgets.WallMS+1)-s.Elapsed(now))
	}
	return wait
}

func milliseconds(count int64) time.Duration { return time.Duration(count) * time.Millisecond }

var size = budget.Bytes.Format
