package behaviour

import (
	"maps"
	"slices"
	"time"
)

// State is what a recorder and its comparison know that the kernel does not, for others to carry on with.
type State struct {
	Places  map[int][]string         `json:"Places"`
	Made    []uint64                 `json:"Made"`
	Folders map[string]bool          `json:"Folders"`
	HasGaps bool                     `json:"HasGaps"`
	Lookups map[string]time.Duration `json:"Lookups"`
	Told    map[string]bool          `json:"Told"`
	Counts  []int                    `json:"Counts"`
}

// Size grows with each change to the state. The comparison may be nil, here and below.
func (r *Recorder) Size(c *Comparison) int {
	size := r.writes.count + len(r.writes.made) + len(r.writes.folders) + len(r.lookups)
	if c != nil {
		size += len(c.reported)
	}
	return size
}

// State shares its parts with the recorder.
func (r *Recorder) State(c *Comparison) State {
	w := &r.writes
	state := State{
		Places: w.places, Made: slices.Collect(maps.Keys(w.made)), Folders: w.folders, HasGaps: w.hasGaps,
		Lookups: r.lookups,
	}
	if c != nil {
		state.Told, state.Counts = c.reported, c.counts[:]
	}
	return state
}

// Restore is for a new recorder.
func (r *Recorder) Restore(c *Comparison, state State) {
	w := &r.writes
	for slot, places := range state.Places {
		w.places[slot] = places
		w.count += len(places)
	}
	for _, hash := range state.Made {
		w.made[hash] = true
	}
	maps.Copy(w.folders, state.Folders)
	maps.Copy(r.lookups, state.Lookups)
	w.hasGaps = state.HasGaps
	if c != nil {
		maps.Copy(c.reported, state.Told)
		copy(c.counts[:], state.Counts)
	}
}
