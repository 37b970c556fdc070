package assess

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/plaintext"
	"hardened/internal/syscalls"
	"hardened/policy"
	"path"
	"slices"
	"time"
)

// maxListed bounds the denials of one kind that a container can make up without end.
const (
	maxListed   = 32
	longestText = 600
)

type denials []record.Denial

func (list denials) find(kind record.DenialKind, what string) *record.Denial {
	if i := slices.IndexFunc(list, func(d record.Denial) bool { return d.Kind == kind && d.What == what }); i >= 0 {
		return &list[i]
	}
	return nil
}

func (list denials) count(kinds ...record.DenialKind) (count int) {
	for _, d := range list {
		if slices.Contains(kinds, d.Kind) {
			count++
		}
	}
	return count
}

// deny counts a denial so many times more. The first of each is news.
func (s *State) deny(now time.Duration, kind record.DenialKind, what string, times uint64, hint func() string) {
	denial := s.denials.find(kind, what)
	if denial == nil {
		first := record.Denial{Kind: kind, What: what, Hint: plaintext.Clip(hint(), 2*longestText)}
		s.denials = append(s.denials, first)
		denial, first.Count = &s.denials[len(s.denials)-1], 1
		s.entries = append(s.entries, record.Entry{Event: record.EventDenial, Denial: &first})
	}
	denial.Count += times
	s.changes++
	if kind == record.WriteDenial {
		what = "writes" // an interpreter tries to leave a cache beside every module
	}
	s.detector.Denial(now, what)
}

// total is for a denial that the kernel counts.
func (s *State) total(now time.Duration, kind record.DenialKind, what string, count uint64, hint string) {
	s.totalWith(now, kind, what, count, func() string { return hint })
}

func (s *State) totalWith(now time.Duration, kind record.DenialKind, what string, count uint64, hint func() string) {
	var known uint64
	if denial := s.denials.find(kind, what); denial != nil {
		known = denial.Count
	}
	if count > known {
		s.deny(now, kind, what, count-known, hint)
	}
}

// denyListed is for a denial whose text the container chooses.
func (s *State) denyListed(now time.Duration, kind record.DenialKind, what string, hint func() string) {
	if what = plaintext.Clip(what, longestText); s.denials.count(kind) >= maxListed && s.denials.find(kind, what) == nil {
		what, hint = "further ones", func() string { return "too many to list" }
	}
	s.deny(now, kind, what, 1, hint)
}

// WatchedCall counts a call of the watched tier.
func (s *State) WatchedCall(now time.Duration, name string, args [6]uint64) {
	what := syscalls.Describe(name, args)
	s.deny(now, record.SyscallDenial, what, 1, func() string { return s.Profile.SyscallHint(name) })
	s.detector.WatchedCall(now, name)
}

// UnlistedCall counts a call that the floor allows, and the profile's own list does not.
func (s *State) UnlistedCall(now time.Duration, name string) {
	s.deny(now, record.SyscallDenial, name, 1, func() string { return s.Profile.SyscallHint(name) })
}

// RefusedExec counts a command that was not let in.
func (s *State) RefusedExec(now time.Duration, refusal policy.Refusal) {
	s.denyListed(now, record.ExecDenial, refusal.What, func() string { return refusal.Hint })
}

// DeniedProgram counts a program that a list lacks. The scope is empty for the profile's own list.
func (s *State) DeniedProgram(now time.Duration, scope, program string) {
	what := program
	if scope != "" {
		what += " in the scope " + scope
	}
	s.denyListed(now, record.ExecDenial, what, func() string { return s.Profile.ProgramHint(scope, program) })
}

// DeniedWrite counts an attempt to alter a file on a read-only mount. The hint is for its folder.
func (s *State) DeniedWrite(now time.Duration, file string) {
	hint := s.Profile.WriteHint(path.Dir(file))
	s.denyListed(now, record.WriteDenial, file, func() string { return hint })
	if files := s.Profile.Filesystem; files.KillsOnWrite {
		evidence := "tried to write to " + plaintext.Clip(file, longestText)
		s.detector.Escalation(now, evidence)
		s.setVerdict(record.PolicyViolation, cause{evidence + `; filesystem.on_write is "kill"`, plaintext.Clip(hint, 2*longestText)})
	}
}

// DeniedScopeWrite counts an attempt to write where the container may, and a scope may not.
func (s *State) DeniedScopeWrite(now time.Duration, scope, file string) {
	s.denyListed(now, record.WriteDenial, file+" in the scope "+scope, func() string { return s.Profile.ScopeWriteHint(scope, path.Dir(file)) })
}

// RefusedFork counts a fork past limits.processes.
func (s *State) RefusedFork(now time.Duration) {
	limit := fmt.Sprintf("limits.processes of %d", s.Limits.Processes)
	s.deny(now, record.SyscallDenial, "a fork past "+limit, 1, func() string { return s.Profile.BudgetHint("processes", s.Limits) })
	s.detector.ForkRefused(now, limit)
}
