package bpf

import (
	"hardened/hooks/internal/assess"
	"os"
	"strings"
	"structs"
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
	a.observeSetuid(&seen)
	return seen, a.observeTraffic(&seen)
}

// observeSetuid reads two maps in which most containers have no entry.
func (a *Attachment) observeSetuid(seen *assess.Observation) {
	var (
		losses bpfSetuidPrograms
		gains  bpfElevations
	)
	if a.programs.objects.SetuidRuns.Lookup(a.id, &losses) == nil {
		seen.SetuidPrograms = setuidPrograms(losses.Programs[:])
	}
	if a.programs.objects.NewPrivileges.Lookup(a.id, &gains) == nil {
		slots := uint64(len(gains.Programs))
		seen.Elevations = setuidPrograms(gains.Programs[:])
		seen.UnlistedElevations = max(gains.Claimed, slots) - slots
	}
}

// setuidSlot is the C struct setuid_program, which bpf2go writes out wherever it occurs.
type setuidSlot = struct {
	_        structs.HostLayout
	Inode    uint64
	Count    uint32
	IsSetgid uint32
	Called   [112]uint8
}

func setuidPrograms(slots []setuidSlot) (programs []assess.SetuidProgram) {
	for _, program := range slots {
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
