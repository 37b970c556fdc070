// Package assess turns what was observed of a container into its report, and decides
// whether it must die. It makes no system call and reads no clock.
package assess

import (
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/internal/detect"
	"hardened/hooks/record"
	"hardened/policy"
	"net/netip"
	"syscall"
	"time"
)

// Observation is all that the kernel's programs have seen of a container. Moments are
// durations on the monotonic clock, and zero if the thing has not happened.
type Observation struct {
	FatalCall string
	// Escalation says what an exec had that the plan did not give it.
	Escalation      string
	ForeignCalls    uint64
	LoaderRuns      uint64
	SetuidPrograms  []SetuidProgram
	Forks           uint64
	Denials         []DeniedPeer
	UnlistedDenials uint64
	OOMKilledAt     time.Duration
	ExitedAt        time.Duration
	Status          syscall.WaitStatus
	// CPU and BytesWritten are those of the threads that have ended.
	CPU          time.Duration
	BytesWritten int64
	MemoryPeak   int64
}

// IsFatal reports whether the observation alone means that the container must die.
func (o Observation) IsFatal() bool { return o.FatalCall != "" || o.Escalation != "" }

// State is one container's history.
type State struct {
	Container record.Container
	Profile   *policy.Profile
	Limits    policy.Limits
	Changes   []policy.Change
	// HostsAt, if set, gives the names by which the container knows an address.
	HostsAt func(netip.Addr) []policy.Host

	clock       clock
	seen        Observation
	used        usage
	denials     denials
	absent      denials
	gateDenials int
	detector    *detect.Detector
	// recorder and comparison are nil unless the profile learns or has a baseline.
	recorder   *behaviour.Recorder
	comparison *behaviour.Comparison
	// verdict is the verdict that the container is being killed for, and offence its reason if that is a deed.
	verdict record.Verdict
	cause   cause
	entries []record.Entry
	// changes counts those to the findings.
	changes uint64
	saved   saved
}

type cause struct{ reason, hint string }

// New begins the story of a container that has been created.
func New(container record.Container, profile *policy.Profile, limits policy.Limits, changes []policy.Change) *State {
	return &State{Container: container, Profile: profile, Limits: limits, Changes: changes, detector: detect.New(profile.Detection)}
}

// Observe takes in the kernel's newest view.
func (s *State) Observe(now time.Duration, seen Observation) {
	s.observePeers(now, seen.Denials)
	s.observeSetuid(now, seen.SetuidPrograms)
	s.total(now, record.NetworkDenial, "further destinations", seen.UnlistedDenials, "too many to list")
	s.total(now, record.SyscallDenial, "a call through a 32-bit ABI, which ended the process", seen.ForeignCalls, "no profile can permit it: only 64-bit programs run")
	s.total(now, record.ExecDenial, "the dynamic loader as a program, which ended the process", seen.LoaderRuns, "no list of programs can permit it: it would run any file")
	if seen.FatalCall != "" {
		s.detector.Escalation(now, "called "+seen.FatalCall)
		s.setVerdict(record.PolicyViolation, cause{reason: "called " + seen.FatalCall + ", a system call that only an escape attempt needs"})
		s.total(now, record.SyscallDenial, seen.FatalCall, 1, s.Profile.SyscallHint(seen.FatalCall))
	}
	if seen.Escalation != "" {
		s.detector.Escalation(now, "ran a program with "+seen.Escalation)
	}
	s.seen = seen
	s.Measure(now, Measurement{CPU: seen.CPU, BytesWritten: seen.BytesWritten, MemoryPeak: seen.MemoryPeak})
}

// Violate takes in a deed that the profile punishes, though it is no sign of an escape.
func (s *State) Violate(reason, hint string) {
	s.setVerdict(record.PolicyViolation, cause{reason, hint})
}

// Abort is for a container that our own programs end, so that its verdict blames nobody else for the signal.
func (s *State) Abort(reason string) {
	if s.seen.ExitedAt == 0 {
		s.setVerdict(record.Signaled, cause{reason: "was killed by hardened: " + reason})
	}
}

// Lose is for a container that can no longer be watched.
func (s *State) Lose(reason string) { s.setVerdict(record.MonitorLost, cause{reason: reason}) }

// setVerdict keeps the first reason to die.
func (s *State) setVerdict(verdict record.Verdict, why cause) {
	if s.verdict == "" {
		s.verdict, s.cause = verdict, why
	}
}

// Review returns what must be done about all that the state has taken in since the last review.
func (s *State) Review(now time.Duration) Effects {
	if reason := s.detector.KillReason(); reason != "" {
		s.setVerdict(record.PolicyViolation, s.detectorCause(reason))
	}
	s.checkBudgets(now)
	effects := Effects{Kill: s.reason(now).reason, Entries: s.entries}
	s.entries = nil
	for _, indicator := range s.detector.News() {
		effects.Entries = append(effects.Entries, record.Entry{Event: record.EventIndicator, Indicator: &indicator})
		s.changes++
	}
	effects.Save = s.dueToSave(now, effects)
	return effects
}
