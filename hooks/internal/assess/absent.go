package assess

import (
	"hardened/hooks/record"
	"hardened/internal/syscalls"
)

// AbsentCall counts a reported call of the absent tier. Ordinary programs probe for these and fall back, so it is
// neither a denial, nor an entry of the audit log, nor a matter for the detector.
func (s *State) AbsentCall(name string, args [6]uint64) {
	what := syscalls.Describe(name, args)
	if call := s.absent.find(record.SyscallDenial, what); call != nil {
		call.Count++
	} else {
		hint := s.Profile.SyscallHint(name)
		s.absent = append(s.absent, record.Denial{Kind: record.SyscallDenial, What: what, Count: 1, Hint: hint})
	}
	s.changes++
}
