package assess

import (
	"hardened/hooks/record"
	"hardened/internal/codes"
	"slices"
	"time"
)

// SetuidProgram is a setuid or setgid program that has run.
type SetuidProgram struct {
	Called   string
	IsSetgid bool
	Count    uint64
}

// observeSetuid is for those that ran without their privilege.
func (s *State) observeSetuid(now time.Duration, programs []SetuidProgram) {
	counts := map[string]uint64{} // two CPUs may each have listed the same program
	for _, program := range programs {
		what := "the privileges of the setuid program " + program.Called
		if program.IsSetgid {
			what = "the privileges of the setgid program " + program.Called
		}
		counts[what] += program.Count
		s.total(now, denied(record.ExecDenial, what, codes.Setuid, program.Called), counts[what])
	}
}

// observeElevations is for those that gained it, as the profile permits. So the detector does not hear of them.
func (s *State) observeElevations(programs []SetuidProgram, unlisted uint64) {
	counts := map[record.Elevation]uint64{}
	for _, program := range programs {
		elevation := record.Elevation{Program: program.Called, IsSetgid: program.IsSetgid}
		counts[elevation] += program.Count
		s.totalElevation(elevation, counts[elevation])
	}
	if unlisted > 0 {
		s.totalElevation(record.Elevation{}, unlisted)
	}
}

// totalElevation puts the first run of each program into the audit log.
func (s *State) totalElevation(e record.Elevation, count uint64) {
	i := slices.IndexFunc(s.Elevations, func(known record.Elevation) bool {
		return known.Program == e.Program && known.IsSetgid == e.IsSetgid
	})
	if i < 0 {
		i = len(s.Elevations)
		s.Elevations = append(s.Elevations, e)
		e.Count = 1
		s.entries = append(s.entries, record.Entry{Event: record.EventElevation, Elevation: &e})
	}
	if count > s.Elevations[i].Count {
		s.Elevations[i].Count = count
		s.changes++
	}
}
