package assess

import (
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/internal/detect"
	"hardened/hooks/record"
	"hardened/policy"
	"time"

	"golang.org/x/time/rate"
)

// Effects are what a review asks for.
type Effects struct {
	// Save comes before the kill, whose reason could not always be found again.
	Save []Item
	// Kill is why the container must not run on, and empty if it may.
	Kill    string
	Entries []record.Entry
}

// Item is a value for the keeper. It may share its parts with the state.
// With the state's three items another monitor carries on. All else it reads from the kernel again.
type Item struct {
	Name  string
	Value any
}

// Progress is the part on which budgets and the verdict depend. It is small, and can be compared.
type Progress struct {
	StartedAt time.Duration `json:"StartedAt"`
	PausedAt  time.Duration `json:"PausedAt"`
	Paused    time.Duration `json:"Paused"`
	SetupCPU  time.Duration `json:"SetupCPU"`
	Reserved  int64         `json:"Reserved"`
	Execs     int64         `json:"Execs"`
	Limits    policy.Limits `json:"Limits"`
	// Verdict is the one that the container is being killed for, if any. The fields after it say why.
	Verdict record.Verdict `json:"Doom"`
	Reason  string         `json:"Reason"`
	// Hint is saved beside Attempt, since the first release saved nothing else.
	Hint    string         `json:"Hint"`
	Attempt policy.Attempt `json:"Attempt,omitzero"`
}

// Findings are the denials, the elevations, the destinations and the detector's view.
type Findings struct {
	Denials      denials            `json:"Denials"`
	GateDenials  int                `json:"GateDenials"`
	RefusedTasks int64              `json:"RefusedTasks"`
	Detector     *detect.Detector   `json:"Detector"`
	Absent       denials            `json:"Absent,omitempty"`
	Elevations   []record.Elevation `json:"Elevations,omitempty"`
	// Destinations has, by its place in the kernel's list, each that was let through.
	Destinations      map[int]destination `json:"Destinations,omitempty"`
	Lookups           []lookup            `json:"Lookups,omitempty"`
	HasFurtherLookups bool                `json:"HasFurtherLookups,omitempty"`
}

// saved says what the keeper has.
type saved struct {
	progress   Progress
	findings   uint64
	findingsAt time.Duration
	programs   int
	// pace keeps a flood of denials from costing a copy of them all for each.
	pace *rate.Limiter
}

// dueToSave leaves counts, programs and a flood of entries to a later review. A caller may be waiting for its answer.
func (s *State) dueToSave(now time.Duration, effects Effects) []Item {
	const interval, perSecond, burst = time.Second / 2, 4, 16
	if s.saved.pace == nil {
		s.saved.pace = rate.NewLimiter(perSecond, burst)
	}
	items := s.unsavedProgress()
	isUrgent := effects.Kill != "" || len(effects.Entries) > 0 && s.saved.pace.AllowN(time.Time{}.Add(now), 1)
	if s.changes != s.saved.findings && (isUrgent || now-s.saved.findingsAt > interval) {
		s.saved.findingsAt = now
		items = s.unsavedFindings(items)
	}
	return items
}

// Unsaved returns every item that has changed since it was last returned, by this or by a review.
func (s *State) Unsaved() []Item {
	items := s.unsavedFindings(s.unsavedProgress())
	if s.recorder != nil && s.recorder.Size(s.comparison) != s.saved.programs {
		s.saved.programs = s.recorder.Size(s.comparison)
		items = append(items, Item{"programs", s.recorder.State(s.comparison)})
	}
	return items
}

func (s *State) unsavedProgress() []Item {
	if s.Progress == s.saved.progress {
		return nil
	}
	s.saved.progress = s.Progress
	return []Item{{"progress", s.Progress}}
}

func (s *State) unsavedFindings(items []Item) []Item {
	if s.changes == s.saved.findings {
		return items
	}
	s.saved.findings = s.changes
	return append(items, Item{"findings", s.Findings})
}

// Restore is for a new state. The function reads an item of the last monitor's into a value, if there is one.
func (s *State) Restore(take func(name string, value any)) {
	var programs behaviour.State
	take("progress", &s.Progress)
	take("findings", &s.Findings)
	take("programs", &programs)
	if s.recorder != nil {
		s.recorder.Restore(s.comparison, programs)
	}
}
