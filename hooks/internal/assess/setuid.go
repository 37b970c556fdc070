package assess

import (
	"hardened/hooks/record"
	"time"
)

// SetuidProgram is a setuid or setgid program that ran without its privilege.
type SetuidProgram struct {
	Called   string
	IsSetgid bool
	Count    uint64
}

func (s *State) observeSetuid(now time.Duration, programs []SetuidProgram) {
	const hint = "no profile can permit it: no_new_privs is part of the floor; " +
		"start the container or the command as the user that it needs"
	counts := map[string]uint64{} // two CPUs may each have listed the same program
	for _, program := range programs {
		what := "the privileges of the setuid program " + program.Called
		if program.IsSetgid {
			what = "the privileges of the setgid program " + program.Called
		}
		counts[what] += program.Count
		s.total(now, record.ExecDenial, what, counts[what], hint)
	}
}
