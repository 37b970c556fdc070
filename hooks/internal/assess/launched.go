package assess

import (
	"hardened/hooks/record"
	"syscall"
	"time"
)

// Return is the end of a command that a container's launcher started.
type Return struct {
	LaunchedAt, At time.Duration
	Status         syscall.WaitStatus
	// Overran says which time limit of its own it was killed for, if any.
	Overran string
}

// Returned tells the story as if the command had been the first process. It changes nothing, since another may follow.
func (s *State) Returned(r Return) record.Report {
	asIf := *s
	asIf.seen.ExitedAt, asIf.seen.Status = r.At, r.Status
	if asIf.seen.OOMKilledAt < r.LaunchedAt {
		asIf.seen.OOMKilledAt = 0
	}
	report := asIf.Ending(r.At)
	if r.Overran != "" {
		report.Verdict, report.Reason = record.Timeout, r.Overran
	}
	return report
}
