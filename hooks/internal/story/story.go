// Package story turns what was observed of a container into its report, and decides
// whether it must die. It makes no system call and reads no clock.
package story

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"hardened/policy"
	"net/netip"
	"slices"
	"syscall"
	"time"
)

// Observation is all that the kernel has seen of a container. Moments are
// durations on the monotonic clock, and zero if the thing has not happened.
type Observation struct {
	FatalCall       string
	ForeignCalls    uint64
	Denials         []DeniedPeer
	UnlistedDenials uint64
	OOMKilledAt     time.Duration
	ExitedAt        time.Duration
	Status          syscall.WaitStatus
	CPU             time.Duration
	BytesWritten    int64
	MemoryPeak      int64
}

// maxExecDenials bounds a report. The other kinds are bounded where they are seen.
const maxExecDenials = 16

// Story is one container's history. Methods that return entries return those that are news for the audit log.
type Story struct {
	Container record.Container
	Profile   *policy.Profile
	Limits    policy.Limits
	Changes   []policy.Change
	// HostsAt, if set, gives the names by which the container knows an address.
	HostsAt func(netip.Addr) []policy.Host

	startedAt   time.Duration
	setupCPU    time.Duration
	seen        Observation
	denials     []record.Denial
	gateDenials int
}

// Start notes the moment at which the workload began, and the CPU time that building the container took.
func (s *Story) Start(now, cpu time.Duration) { s.startedAt, s.setupCPU = now, cpu }

// WatchedCall counts a call of the watched tier.
func (s *Story) WatchedCall(name string) []record.Entry {
	denial, news := s.denial(record.SyscallDenial, name, func() string { return s.Profile.SyscallHint(name) })
	denial.Count++
	return news
}

// RefusedExec counts a command that was not let in.
func (s *Story) RefusedExec(refusal policy.Refusal) {
	known := 0
	for _, d := range s.denials {
		if d.Kind == record.ExecDenial && d.What != refusal.What {
			known++
		}
	}
	if known < maxExecDenials {
		denial, _ := s.denial(record.ExecDenial, refusal.What, func() string { return refusal.Hint })
		denial.Count++
	}
}

// Observe takes in the kernel's newest view.
func (s *Story) Observe(seen Observation) []record.Entry {
	var news []record.Entry
	total := func(kind record.DenialKind, what string, count uint64, hint func() string) {
		if count > 0 {
			denial, first := s.denial(kind, what, hint)
			denial.Count, news = count, append(news, first...)
		}
	}
	counts := map[string]uint64{} // two CPUs may each have listed the same peer
	for _, d := range seen.Denials {
		host := s.hostAt(d)
		kind, what := d.describe(host)
		counts[what] += d.Count
		total(kind, what, counts[what], func() string { return d.hint(s.Profile, host) })
	}
	total(record.NetworkDenial, "further destinations", seen.UnlistedDenials, func() string { return "too many to list" })
	total(record.SyscallDenial, "a call through a 32-bit ABI, which ended the process", seen.ForeignCalls, func() string {
		return "no profile can permit it: only 64-bit programs run"
	})
	isNewlyFatal := s.seen.FatalCall == "" && seen.FatalCall != ""
	s.seen = seen
	if isNewlyFatal {
		total(record.SyscallDenial, seen.FatalCall, 1, func() string { return s.Profile.SyscallHint(seen.FatalCall) })
		news = append(news, record.Entry{Event: record.EventIndicator, Indicator: &s.indicators()[0]})
	}
	return news
}

// KillReason says why the container must not run on, or returns "" if it may.
func (s *Story) KillReason() string {
	if s.seen.FatalCall == "" {
		return ""
	}
	return fmt.Sprintf("called %s, a system call that only an escape attempt needs", s.seen.FatalCall)
}

func (s *Story) indicators() []record.Indicator {
	if s.seen.FatalCall == "" {
		return []record.Indicator{}
	}
	return []record.Indicator{{Pattern: "privilege_escalation", Severity: "critical", Evidence: "called " + s.seen.FatalCall}}
}

func (s *Story) hostAt(d DeniedPeer) policy.Host {
	if s.HostsAt == nil || policy.IsForbidden(d.Peer.Addr()) || d.Peer.Addr().IsLoopback() {
		return ""
	}
	return cmp.Or(s.HostsAt(d.Peer.Addr())...)
}

func (s *Story) find(kind record.DenialKind, what string) *record.Denial {
	if i := slices.IndexFunc(s.denials, func(d record.Denial) bool { return d.Kind == kind && d.What == what }); i >= 0 {
		return &s.denials[i]
	}
	return nil
}

// denial finds or adds a denial. A new one is also returned as an entry.
func (s *Story) denial(kind record.DenialKind, what string, hint func() string) (*record.Denial, []record.Entry) {
	if known := s.find(kind, what); known != nil {
		return known, nil
	}
	first := record.Denial{Kind: kind, What: what, Hint: hint()}
	s.denials = append(s.denials, first)
	first.Count = 1
	return &s.denials[len(s.denials)-1], []record.Entry{{Event: record.EventDenial, Denial: &first}}
}
