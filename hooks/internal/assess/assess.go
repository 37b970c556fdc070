// Package assess turns what was observed of a container into its report, and decides
// whether it must be killed. It makes no system call and reads no clock.
package assess

import (
	"fmt"
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/internal/detect"
	"hardened/hooks/record"
	"hardened/internal/codes"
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
	// Elevations gained their privilege, unlike SetuidPrograms. UnlistedElevations counts the runs of further ones.
	Elevations         []SetuidProgram
	UnlistedElevations uint64
	Traffic            Traffic
}

// IsFatal reports whether the observation alone means that the container must die.
func (o Observation) IsFatal() bool { return o.FatalCall != "" || o.Escalation != "" }

// State is all that is known of one container.
type State struct {
	Container record.Container
	Profile   *policy.Profile
	Changes   []policy.Change
	// HostsAt, if set, gives the names by which the container knows an address.
	HostsAt func(netip.Addr) []policy.Host
	// Denies, if set, reports whether network.deny or the operator denies any of a destination.
	Denies func(policy.Destination) bool
	// IsService, if set, reports whether the sandbox service listens at an address.
	IsService func(netip.AddrPort) (bool, error)
	// Passage names a peer that the kernel has let through, and says whether it is an unlisted name.
	Passage func(netip.AddrPort) (_ policy.Destination, isUnlisted bool)

	Progress
	Findings

	seen Observation
	// most has the highest reading of each counter.
	most Measurement
	// recorder and comparison are nil unless the profile learns or has a baseline.
	recorder   *behaviour.Recorder
	comparison *behaviour.Comparison
	entries    []record.Entry
	// changes counts those to the findings.
	changes uint64
	saved   saved
}

// New begins the state of a container that has been created.
func New(container record.Container, profile *policy.Profile, limits policy.Limits, changes []policy.Change) *State {
	return &State{
		Container: container, Profile: profile, Changes: changes,
		Progress: Progress{Limits: limits}, Findings: Findings{Detector: detect.New(profile.Detection)},
	}
}

// Observe takes in the kernel's newest view.
func (s *State) Observe(now time.Duration, seen Observation) {
	s.observePeers(now, seen.Denials)
	s.observeSetuid(now, seen.SetuidPrograms)
	s.observeElevations(seen.Elevations, seen.UnlistedElevations)
	s.total(now, overflow(record.NetworkDenial, "further destinations"), seen.UnlistedDenials)
	const foreign = "a call through a 32-bit ABI, which ended the process"
	s.total(now, denied(record.SyscallDenial, foreign, codes.ForeignABI, ""), seen.ForeignCalls)
	const loader = "the dynamic loader as a program, which ended the process"
	s.total(now, denied(record.ExecDenial, loader, codes.Loader, ""), seen.LoaderRuns)
	if name := seen.FatalCall; name != "" {
		d := denied(record.SyscallDenial, name, codes.FatalSyscall, name)
		s.Detector.Escalation(now, "called "+name)
		s.kill(record.PolicyViolation, "called "+name+", a system call that only an escape attempt needs", d.Attempt)
		s.total(now, d, 1)
	}
	if seen.Escalation != "" {
		s.Detector.Escalation(now, "ran a program with "+seen.Escalation)
	}
	s.seen = seen
	s.observeTraffic(seen.Traffic)
	s.Measure(now, Measurement{
		CPU: seen.CPU, BytesWritten: seen.BytesWritten, MemoryPeak: seen.MemoryPeak,
		Totals: record.Usage{UploadBytes: seen.Traffic.Uploaded},
	})
}

// Violate is for a container that its profile kills, though it shows no sign of an escape.
func (s *State) Violate(reason string) { s.kill(record.PolicyViolation, reason, policy.Attempt{}) }

// BreakOneProgram is for a fork, an exec or a socket under require.one_program.
func (s *State) BreakOneProgram(call, action string) {
	attempt := policy.Attempt{Code: codes.OneProgram, Subject: call}
	s.kill(record.PolicyViolation, action+"; require.one_program forbids that", attempt)
}

// Abort is for a container that our own programs end, so that its verdict blames nobody else for the signal.
func (s *State) Abort(reason string) {
	if s.seen.ExitedAt == 0 {
		s.kill(record.Signaled, "was killed by hardened: "+reason, policy.Attempt{})
	}
}

// Dismiss is for a lasting sandbox that was idle or expired after so long, or that a caller killed.
func (s *State) Dismiss(cause codes.Code, after time.Duration, by string) {
	attempt := policy.Attempt{Code: cause, Limit: after.Milliseconds()}
	switch {
	case s.seen.ExitedAt != 0:
	case cause == codes.Idle:
		s.kill(record.Timeout, idleReason(after), attempt)
	case cause == codes.Expired:
		s.kill(record.Timeout, fmt.Sprintf("expired; its timeout was %v", after), attempt)
	default:
		s.kill(record.Signaled, "was killed by the caller "+by, attempt)
	}
}

func idleReason(idleTime time.Duration) string {
	return fmt.Sprintf("was idle for too long; sandbox.idle_time is %v", idleTime)
}

// Lose is for a container that can no longer be watched.
func (s *State) Lose(reason string) { s.kill(record.MonitorLost, reason, policy.Attempt{}) }

func (s *State) killForDetector(reason string) {
	attempt := policy.Attempt{Code: codes.Escalation}
	if s.Detector.KillsForPatterns() {
		attempt.Code = codes.Patterns
		reason += fmt.Sprint("; detection.patterns is ", s.Profile.Detection.Patterns)
	}
	s.kill(record.PolicyViolation, reason, attempt)
}

// kill decides that the container must be killed. The first reason stands.
func (s *State) kill(verdict record.Verdict, reason string, attempt policy.Attempt) {
	if s.Verdict == "" {
		s.Verdict = verdict
		s.Reason = reason
		s.Attempt = attempt
		s.Hint = s.Profile.FixFor(attempt).String()
	}
}

// Review returns what must be done about all that the state has taken in since the last review.
func (s *State) Review(now time.Duration) Effects {
	if reason := s.Detector.KillReason; reason != "" {
		s.killForDetector(reason)
	}
	s.checkBudgets(now)
	effects := Effects{Kill: s.reason(now), Entries: s.entries}
	s.entries = nil
	for _, indicator := range s.Detector.TakeNew() {
		effects.Entries = append(effects.Entries, record.Entry{Event: record.EventIndicator, Indicator: &indicator})
		s.changes++
	}
	effects.Save = s.dueToSave(now, effects)
	return effects
}
