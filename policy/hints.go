package policy

import "net/netip"

// These give a fix in words alone. [Profile.FixFor] gives the fix itself.

// SyscallHint says which line would permit a system call, or why none can.
func (p *Profile) SyscallHint(name string) string { return p.syscallFix(name, [6]uint64{}).String() }

// OneProgramHint says which line would let a container fork, execute and open sockets.
func (p *Profile) OneProgramHint() string { return p.oneProgramFix().String() }

// ProgramHint says which line would let a program run. The scope is empty for the profile's own list.
func (p *Profile) ProgramHint(scope, program string) string {
	return p.programFix(scope, program).String()
}

// WriteHint says which line would let a container write in a folder.
func (p *Profile) WriteHint(folder string) string { return p.writeFix("", folder).String() }

// ScopeWriteHint says which line would let a scope write in a folder.
func (p *Profile) ScopeWriteHint(scope, folder string) string {
	return p.writeFix(scope, folder).String()
}

// MemoryHint says how a container that has outgrown a memory limit would get twice as much.
func (p *Profile) MemoryHint(limit int64) string { return p.limitFix(memoryLimit.key, limit).String() }

// TasksHint says how a container would get twice as many tasks.
func (p *Profile) TasksHint(limit int64) string { return p.limitFix(taskLimit.key, limit).String() }

// BudgetHint says how a container would get twice as much of the budget with the given key.
func (p *Profile) BudgetHint(key string, granted Limits) string {
	budget, ok := limitByKey(key)
	if !ok || !budget.isBudget() {
		return ""
	}
	return p.limitFix(key, *budget.in(&granted)).String()
}

// ConnectionHint says which line would permit TCP or UDP to a peer, or why none can.
func (p *Profile) ConnectionHint(peer netip.AddrPort) string {
	return p.addressFix(Attempt{Subject: peer.Addr().String(), Port: peer.Port()}).String()
}

// NameHint says which line would permit TCP to a host. The port is zero if it is not known.
func (p *Profile) NameHint(host Host, port uint16) string {
	if host == "" {
		return p.whyNoAllowlist()
	}
	return p.nameFix(Attempt{Subject: string(host), Port: port}).String()
}

// PrivateHint says which line would let a host resolve to a private address.
func (p *Profile) PrivateHint(host Host) string { return p.privateFix(string(host)).String() }

// UncheckedHint says which line would let a connection to a host carry anything.
func (p *Profile) UncheckedHint(host Host) string {
	return p.otherNameFix(Attempt{Subject: string(host)}).String()
}

// ScopeHint is for a destination that a scope lacks.
func (p *Profile) ScopeHint(scope string) string {
	const format = "to permit it, add it to allow under [profiles.%s.tools.%s] and [profiles.%[1]s.network]"
	return advise(format, p.Name, scope).String()
}
