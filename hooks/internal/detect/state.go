package detect

import (
	"hardened/hooks/record"
	"maps"
	"time"
)

// State is all that a detector has seen, for another to carry on with.
type State struct {
	Calls      map[string]time.Duration `json:"Calls"`
	Denials    map[string]time.Duration `json:"Denials"`
	Patterns   map[string]time.Duration `json:"Patterns"`
	Indicators []record.Indicator       `json:"Indicators"`
	KillReason string                   `json:"KillReason"`
}

// State shares its parts with the detector.
func (d *Detector) State() State {
	return State{d.calls, d.denials, d.patterns, d.indicators, d.killReason}
}

// Restore is for a new detector. The indicators count as reported already.
func (d *Detector) Restore(state State) {
	maps.Copy(d.calls, state.Calls)
	maps.Copy(d.denials, state.Denials)
	maps.Copy(d.patterns, state.Patterns)
	d.indicators = state.Indicators
	d.reported = len(state.Indicators)
	d.killReason = state.KillReason
}
