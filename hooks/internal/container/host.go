package container

import (
	"errors"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/live"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/isolation"
	"hardened/internal/node/guestreport"
	"hardened/internal/node/monitorapi"
	"hardened/internal/syscalls"
	"time"
)

// Host is the kernel's side of a container, as far as its budgets and its ending need it.
type Host interface {
	live.Host
	// Observe returns what the kernel's programs have seen.
	Observe() (assess.Observation, error)
	// LimitUpload has them enforce limits.upload.
	LimitUpload(bytes int64) error

	// These are the cgroup's counters; see [proc.Counters].
	CPU() time.Duration
	WrittenByLiving() int64
	WorkingSet(least int64) int64
	MemoryPeak() int64
	RefusedTasks() int64
	Holding() record.Holding

	// These are for the first process; see [proc.Process].
	Wait() error
	HasEnded() bool
	WriteStderr(line string)
}

// kernel is the real host.
type kernel struct {
	*proc.Process
	*bpf.Attachment
	proc.Counters
	cgroup *proc.Cgroup
}

func (kernel) Now() time.Duration { return proc.Now() }

func (k kernel) Kill() error { return k.cgroup.Kill() }

// withHost runs a function that uses the container's handles, unless the ending is settled. Such functions run one
// at a time, so that the state never takes in an older reading after a newer. None may wait for the log or the keeper.
func (c *Container) withHost(use func()) (isLive bool) {
	c.observing.Lock()
	defer c.observing.Unlock()
	isLive = c.state.Locked(func(*assess.State) {})
	if isLive {
		use()
	}
	return isLive
}

// refresh acts on an event of the kernel's.
func (c *Container) refresh() {
	seen, _ := c.observe()
	// At once, since the next monitor would find the reason in the kernel.
	isKilled := seen.IsFatal() && c.host.Kill() == nil
	c.state.Decide(func(*assess.State) {})
	if isKilled {
		c.announceEarly()
	}
}

// observe brings the state up to date with the kernel's programs, and with a guest kernel's report.
func (c *Container) observe() (seen assess.Observation, isLive bool) {
	isLive = c.withHost(func() {
		var (
			guest         guestreport.Report
			err, guestErr error
		)
		seen, err = c.host.Observe()
		hasGuest := isolation.Of(c.spec.Profile.Isolation).Has(isolation.GuestKernel)
		if hasGuest {
			guest, guestErr = guestreport.Read(c.files[monitorapi.GuestReportFile])
		}
		c.state.Locked(func(state *assess.State) {
			if hasGuest {
				c.observeGuest(state, &guest, &seen)
			}
			if err := errors.Join(err, guestErr); err != nil {
				state.Lose("the monitor cannot read the kernel's record of it: " + err.Error())
			} else {
				state.Observe(c.host.Now(), seen)
			}
		})
	})
	return seen, isLive
}

// observeGuest adds what a guest kernel has reported to what the host's has seen.
func (c *Container) observeGuest(state *assess.State, reported *guestreport.Report, seen *assess.Observation) {
	for number, count := range reported.Calls {
		if count == 0 {
			continue
		}
		if name := bpf.Arch.Name(number); syscalls.IsFatal(name) {
			seen.FatalCall = name
		} else if syscalls.IsReportedByGvisor(name, c.spec.Profile.Permit.Syscalls) {
			state.WatchedCalls(c.host.Now(), name, count)
		}
	}
	// The first process on the host cannot die of the workload's signal, and exits as a shell would.
	if status := reported.Status; status.Signaled() && seen.Status.ExitStatus() == 128+int(status.Signal()) {
		seen.Status = status
	}
}
