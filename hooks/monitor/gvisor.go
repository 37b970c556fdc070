package monitor

import (
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/bpf"
	"hardened/internal/isolation"
	"hardened/internal/node/guestreport"
	"hardened/internal/syscalls"
)

// observeGuest adds what a container's gVisor kernel has reported to what the host's has seen. The caller holds the lock.
func (c *container) observeGuest(seen *assess.Observation) error {
	if !isolation.Of(c.state.Profile.Isolation).Has(isolation.GuestKernel) {
		return nil
	}
	reported, err := guestreport.Read(c.guestReport)
	if err != nil {
		return err
	}
	for number, count := range reported.Calls {
		if count == 0 {
			continue
		}
		if name := bpf.Arch.Name(number); syscalls.IsFatal(name) {
			seen.FatalCall = name
		} else if syscalls.IsReportedByGvisor(name, c.state.Profile.Permit.Syscalls) {
			c.state.WatchedCalls(now(), name, count)
		}
	}
	// The first process on the host cannot die of the workload's signal, and exits as a shell would.
	if status := reported.Status; status.Signaled() && seen.Status.ExitStatus() == 128+int(status.Signal()) {
		seen.Status = status
	}
	return nil
}
