package monitor

import (
	"hardened/hooks/internal/kernel"
	"hardened/hooks/internal/story"
	"hardened/internal/syscalls"
	"hardened/internal/tally"
)

// observeGuest adds what a container's gVisor kernel has reported to what the host's has seen. The caller holds the lock.
func (c *container) observeGuest(seen *story.Observation) error {
	if !c.story.Profile.UsesGvisor() {
		return nil
	}
	reported, err := tally.Read(c.tally)
	if err != nil {
		return err
	}
	for number, count := range reported.Calls {
		if count == 0 {
			continue
		}
		if name := kernel.Arch.Name(number); syscalls.IsFatal(name) {
			seen.FatalCall = name
		} else if syscalls.IsReportedByGvisor(name, c.story.Profile.Permit.Syscalls) {
			c.story.WatchedCalls(now(), name, count)
		}
	}
	// The first process on the host cannot die of the workload's signal, and exits as a shell would.
	if status := reported.Status; status.Signaled() && seen.Status.ExitStatus() == 128+int(status.Signal()) {
		seen.Status = status
	}
	return nil
}
