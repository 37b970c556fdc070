package assess

import (
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/policy"
	"syscall"
	"time"
)

// Return is the end of a command that a container's launcher started.
type Return struct {
	LaunchedAt, At time.Duration
	Status         syscall.WaitStatus
	// Overran says which time limit of its own it was killed for, if any.
	Overran string
	// Idle is sandbox.idle_time, if no command ran and the container is ended for that.
	Idle time.Duration
}

// Returned reports as if the command had been the first process. It changes nothing, since another may follow.
func (s *State) Returned(r Return) record.Report {
	asIf := *s
	asIf.seen.ExitedAt = r.At
	asIf.seen.Status = r.Status
	if asIf.seen.OOMKilledAt < r.LaunchedAt {
		asIf.seen.OOMKilledAt = 0
	}
	report := asIf.Ending(r.At)
	if r.Overran != "" {
		report.Verdict = record.Timeout
		report.Reason = r.Overran
	}
	if r.Idle > 0 {
		report.Verdict = record.Timeout
		report.Reason = idleReason(r.Idle)
		report.ExitCode = nil
		s.blame(&report, policy.Attempt{Code: codes.Idle, Limit: r.Idle.Milliseconds()})
	}
	return report
}
