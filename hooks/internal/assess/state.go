package assess

import (
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/internal/detect"
	"hardened/hooks/record"
	"hardened/policy"
	"time"
)

// With these three parts another monitor carries the story on. All else it reads from the kernel again.

// Progress is the part on which budgets and the verdict depend. It is small, and can be compared.
type Progress struct {
	StartedAt time.Duration  `json:"StartedAt"`
	PausedAt  time.Duration  `json:"PausedAt"`
	Paused    time.Duration  `json:"Paused"`
	SetupCPU  time.Duration  `json:"SetupCPU"`
	Reserved  int64          `json:"Reserved"`
	Execs     int64          `json:"Execs"`
	Limits    policy.Limits  `json:"Limits"`
	Verdict   record.Verdict `json:"Doom"`
	Reason    string         `json:"Reason"`
	Hint      string         `json:"Hint"`
}

// Findings are the denials and the detector's view.
type Findings struct {
	Denials      []record.Denial `json:"Denials"`
	GateDenials  int             `json:"GateDenials"`
	RefusedTasks int64           `json:"RefusedTasks"`
	Detector     detect.State    `json:"Detector"`
	Absent       []record.Denial `json:"Absent,omitempty"`
}

// Progress returns the first part.
func (s *State) Progress() Progress {
	return Progress{
		s.clock.startedAt, s.clock.pausedAt, s.clock.paused, s.used.setupCPU, s.used.reserved, s.used.execs,
		s.Limits, s.verdict, s.cause.reason, s.cause.hint,
	}
}

// Findings returns the second, with a number that grows when it changes.
func (s *State) Findings() (Findings, uint64) {
	return Findings{s.denials, s.gateDenials, s.used.refusedTasks, s.detector.State(), s.absent}, s.changes
}

// Programs returns the third, for a story that is recorded, unless its size is still the known one.
func (s *State) Programs(known int) (_ *behaviour.State, size int) {
	if size = s.recorder.Size(s.comparison); size == known {
		return nil, size
	}
	return new(s.recorder.State(s.comparison)), size
}

// Restore is for a new story.
func (s *State) Restore(p Progress, f Findings, programs behaviour.State) {
	s.clock, s.Limits, s.verdict, s.cause = clock{p.StartedAt, p.PausedAt, p.Paused}, p.Limits, p.Verdict, cause{p.Reason, p.Hint}
	s.used = usage{setupCPU: p.SetupCPU, reserved: p.Reserved, execs: p.Execs, refusedTasks: f.RefusedTasks}
	s.denials, s.gateDenials = f.Denials, f.GateDenials
	s.absent = f.Absent
	if s.detector.Restore(f.Detector); s.recorder != nil {
		s.recorder.Restore(s.comparison, programs)
	}
}
