package assess

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/plaintext"
	"hardened/internal/syscalls"
	"hardened/policy"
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

// denial is a [record.Denial] before its fix is worked out, which happens only the first time.
type denial struct {
	kind record.DenialKind
	what string
	policy.Attempt
	// fix is set if whoever denied it has made the fix already.
	fix *policy.Fix
}

func denied(kind record.DenialKind, what string, code policy.Code, subject string) denial {
	return denial{kind: kind, what: what, Attempt: policy.Attempt{Code: code, Subject: subject}}
}

func overflow(kind record.DenialKind, what string) denial {
	return denied(kind, what, codes.Overflow, "")
}

// inScope is for a denial by a tool scope. The name is empty if the profile itself denied it.
func (d denial) inScope(name string) denial {
	if name != "" {
		d.what += " in the scope " + name
		d.Scope = name
	}
	return d
}

// deny counts a denial so many times more. The first of each goes into the audit log.
func (s *State) deny(now time.Duration, d denial, times uint64) {
	if known := s.Denials.find(d.kind, d.what); known != nil {
		known.Count += times
	} else {
		first := s.describe(d, 1)
		s.entries = append(s.entries, record.Entry{Event: record.EventDenial, Denial: new(first)})
		first.Count = times
		s.Denials = append(s.Denials, first)
	}
	s.changes++
	if d.kind == record.WriteDenial {
		d.what = "writes" // an interpreter tries to leave a cache beside every module
	}
	s.Detector.Denial(now, d.what)
}

func (s *State) describe(d denial, times uint64) record.Denial {
	d.IsRefused = s.isRefused(d)
	d.IsService = s.isService(d)
	fix := cmp.Or(d.fix, s.Profile.FixFor(d.Attempt))
	return record.Denial{
		Kind: d.kind, What: d.what, Count: times,
		Code: d.Code, Subject: plaintext.Clip(d.Subject, longestText), Fix: fix.Value(), Hint: fix.String(),
	}
}

// total is for a denial that the kernel counts. It reports whether the count has grown.
func (s *State) total(now time.Duration, d denial, count uint64) bool {
	var known uint64
	if listed := s.Denials.find(d.kind, d.what); listed != nil {
		known = listed.Count
	}
	if count > known {
		s.deny(now, d, count-known)
	}
	return count > known
}

// denyListed is for a denial whose text the container chooses.
func (s *State) denyListed(now time.Duration, d denial) {
	d.what = plaintext.Clip(d.what, longestText)
	if s.Denials.count(d.kind) >= maxListed && s.Denials.find(d.kind, d.what) == nil {
		d = overflow(d.kind, "further ones")
	}
	s.deny(now, d, 1)
}

func deniedCall(name string) denial { return denied(record.SyscallDenial, name, codes.Syscall, name) }

// WatchedCall counts a call of the watched tier.
func (s *State) WatchedCall(now time.Duration, name string, args [6]uint64) {
	d := denied(record.SyscallDenial, syscalls.Describe(name, args), codes.Syscall, name)
	d.Args = args
	s.deny(now, d, 1)
	s.Detector.WatchedCall(now, name)
}

// WatchedCalls takes in how often a guest kernel has seen a call of the watched tier so far.
func (s *State) WatchedCalls(now time.Duration, name string, count uint64) {
	if s.total(now, deniedCall(name), count) {
		s.Detector.WatchedCall(now, name)
	}
}

// UnlistedCall counts a call that the floor allows, and the profile's own list does not.
func (s *State) UnlistedCall(now time.Duration, name string) { s.deny(now, deniedCall(name), 1) }

// RefusedExec counts a command that was not let in.
func (s *State) RefusedExec(now time.Duration, refusal policy.Refusal) {
	d := denied(record.ExecDenial, refusal.What, refusal.Code, "")
	d.fix = cmp.Or(refusal.Fix, &policy.Fix{Advice: cmp.Or(refusal.Hint, refusal.Why)})
	s.denyListed(now, d)
}

// DeniedProgram counts a program that a list lacks. The scope is empty for the profile's own list.
func (s *State) DeniedProgram(now time.Duration, scope, program string) {
	s.denyListed(now, denied(record.ExecDenial, program, codes.Program, program).inScope(scope))
}

// DeniedWrite counts an attempt to alter a file on a read-only mount.
func (s *State) DeniedWrite(now time.Duration, file string) {
	d := denied(record.WriteDenial, file, codes.Write, file)
	s.denyListed(now, d)
	if s.Profile.Filesystem.KillsOnWrite {
		evidence := "tried to write to " + plaintext.Clip(file, longestText)
		s.Detector.Escalation(now, evidence)
		s.kill(record.PolicyViolation, evidence+`; filesystem.on_write is "kill"`, d.Attempt)
	}
}

// DeniedScopeWrite counts an attempt to write where the container may, and a scope may not.
func (s *State) DeniedScopeWrite(now time.Duration, scope, file string) {
	s.denyListed(now, denied(record.WriteDenial, file, codes.Write, file).inScope(scope))
}

// RefusedFork counts a fork past limits.processes.
func (s *State) RefusedFork(now time.Duration) {
	limit := fmt.Sprintf("limits.processes of %d", s.Limits.Processes)
	attempt := overBudget("processes", s.Limits.Processes)
	s.deny(now, denial{kind: record.SyscallDenial, what: "a fork past " + limit, Attempt: attempt}, 1)
	s.Detector.ForkRefused(now, limit)
}
