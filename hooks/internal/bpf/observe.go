package bpf

import (
	"hardened/hooks/internal/assess"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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
				Peer:     denial.Peer.addrPort(),
				Protocol: int(denial.Peer.Protocol),
				Count:    uint64(denial.Count),
			})
		}
	}
	seen.SetuidPrograms = a.setuidPrograms()
	return seen, nil
}

func (a *Attachment) setuidPrograms() (programs []assess.SetuidProgram) {
	var runs bpfSetuidPrograms
	if a.programs.objects.SetuidRuns.Lookup(a.id, &runs) != nil {
		return nil
	}
	for _, program := range runs.Programs {
		if program.Count > 0 {
			programs = append(programs, assess.SetuidProgram{
				Called:   strings.ToValidUTF8(unix.ByteSliceToString(program.Called[:]), "?"),
				IsSetgid: program.IsSetgid != 0,
				Count:    uint64(program.Count),
			})
		}
	}
	return programs
}
