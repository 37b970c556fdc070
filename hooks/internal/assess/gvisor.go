package assess

import (
	"hardened/hooks/record"
	"hardened/internal/isolation"
	"time"
)

// WatchedCalls takes in how often a container under gVisor has made a call of the watched tier so far.
func (s *State) WatchedCalls(now time.Duration, name string, count uint64) {
	if denial := s.denials.find(record.SyscallDenial, name); denial == nil || count > denial.Count {
		s.total(now, record.SyscallDenial, name, count, s.Profile.SyscallHint(name))
		s.detector.WatchedCall(now, name)
	}
}

// outgrowGvisor is for a container that has reached its cap on tasks. gVisor's kernel does not survive that, and would leave no better word.
func (s *State) outgrowGvisor(limit string) {
	if kind := isolation.Of(s.Profile.Isolation); !kind.Has(isolation.SurvivesTaskLimit) {
		s.Violate("reached "+limit+", which "+kind.Kernel+"'s kernel does not survive", s.Profile.TasksHint(s.Limits.Tasks))
	}
}
