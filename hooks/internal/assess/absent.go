package assess

import (
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/syscalls"
)

// AbsentCall counts a reported call of the absent tier. Ordinary programs probe for these and fall back, so it is
// neither a denial, nor an entry of the audit log, nor a matter for the detector.
func (s *State) AbsentCall(name string, args [6]uint64) {
	what := syscalls.Describe(name, args)
	if call := s.Absent.find(record.SyscallDenial, what); call != nil {
		call.Count++
	} else {
		s.Absent = append(s.Absent, s.describe(denied(record.SyscallDenial, what, codes.AbsentSyscall, name), 1))
	}
	s.changes++
}
