package assess

import (
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/record"
	"hardened/internal/plaintext"
	"time"
)

// Record makes the state follow what each program does. The baseline may be nil.
func (s *State) Record(recorder *behaviour.Recorder, baseline *record.Behaviour) {
	s.recorder = recorder
	if baseline != nil {
		s.comparison = behaviour.NewComparison(*baseline)
	}
}

// ObservePrograms takes in the kernel's record, or nil if that is as before,
// and since when each slot's oldest process has run.
func (s *State) ObservePrograms(now time.Duration, seen *behaviour.Snapshot, since map[int]time.Duration) {
	// The kernel's clock runs on in a pause. Taking off all of them errs towards no deviation.
	paused := max(now-s.StartedAt-s.Elapsed(now), 0)
	if s.seen.ExitedAt != 0 {
		paused = s.Paused
	}
	running := map[int]time.Duration{}
	for slot, start := range since {
		running[slot] = max(now-start-paused, 0)
	}
	if seen != nil {
		for number, slot := range seen.Slots {
			slot.Longest = max(slot.Longest-paused, 0)
			seen.Slots[number] = slot
		}
	}
	s.recorder.Observe(seen, running)
	if s.comparison != nil {
		for _, evidence := range s.comparison.TakeNew(s.recorder) {
			s.Detector.Deviation(now, plaintext.Clip(evidence, longestText))
		}
	}
}

// Wrote takes in a change that the program in a slot made to a file.
func (s *State) Wrote(slot int, write behaviour.Write) { s.recorder.Wrote(slot, write) }
