package assess

import (
	"hardened/hooks/record"
	"hardened/internal/codes"
	"time"
)

// SetuidProgram is a setuid or setgid program that ran without its privilege.
type SetuidProgram struct {
	Called   string
	IsSetgid bool
	Count    uint64
}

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
