package assess

import (
	"hardened/hooks/record"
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
	if s.Profile.UsesGvisor() {
		s.Violate("reached "+limit+", which gVisor's kernel does not survive", s.Profile.TasksHint(s.Limits.Tasks))
	}
}
