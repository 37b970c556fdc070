package bpf

import (
	"hardened/hooks/internal/assess"
	"net/netip"
	"os"
	"syscall"
	"time"
)

// Observe returns all that the kernel has seen of the container so far.
func (a *Attachment) Observe() (assess.Observation, error) {
	var state bpfContainer
	if err := a.programs.objects.Containers.Lookup(a.id, &state); err != nil {
		return assess.Observation{}, err
	}
	seen := assess.Observation{
		Escalation:      escalations[state.Escalation],
		LoaderRuns:      uint64(state.LoaderRuns),
		Forks:           state.Forks,
		ForeignCalls:    uint64(state.ForeignCalls),
		UnlistedDenials: state.DenialsUnlisted,
		OOMKilledAt:     time.Duration(state.OomKilledAt),
		ExitedAt:        time.Duration(state.ExitedAt),
		Status:          syscall.WaitStatus(state.WaitStatus),
		CPU:             time.Duration(state.CpuNs),
		BytesWritten:    int64(state.BytesWritten),
		MemoryPeak:      int64(state.PeakPages) * int64(os.Getpagesize()),
	}
	if state.MadeFatalCall != 0 {
		seen.FatalCall = Arch.Name(int(state.FatalCall))
	}
	for _, denial := range state.Denials {
		if denial.Count > 0 {
			seen.Denials = append(seen.Denials, assess.DeniedPeer{
				Peer:     netip.AddrPortFrom(addressOf(denial.Peer.Address.Words), denial.Peer.Port),
				Protocol: int(denial.Peer.Protocol),
				Count:    uint64(denial.Count),
			})
		}
	}
	return seen, nil
}
