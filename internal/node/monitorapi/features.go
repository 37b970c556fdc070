package monitorapi

import (
	"fmt"
	"hardened/internal/isolation"
	"hardened/internal/syscalls"
	"hardened/policy"
	"slices"
)

// feature is a restriction that holds only if the monitor enforces it. A profile travels as plain JSON, of which an
// older monitor would ignore what it does not know. So each new one needs a row here, with [Version].
type feature struct {
	name string
	// version is the oldest in which every monitor either enforces it or refuses it.
	version  int
	isNeeded func(*Registration) bool
}

var features = []feature{
	{"gate", usualVersion, func(r *Registration) bool { return r.Egress.HasGate() }},
	{"scopes", usualVersion, func(r *Registration) bool { return len(r.Task.Tools) > 0 }},
	{"one-program", usualVersion, func(r *Registration) bool { return r.Task.IsOneProgram }},
	{"output-filter", usualVersion, func(r *Registration) bool { return r.Task.Output.Filter }},
	{"recording", usualVersion, func(r *Registration) bool { return r.Task.IsRecorded }},
	{"new-privileges", needsVersion, func(r *Registration) bool {
		return r.Profile != nil && r.Profile.Permit.NewPrivileges
	}},
	{"denied-destinations", needsVersion, func(r *Registration) bool { return len(r.Egress.Deny) > 0 }},
	{"port-ranges", needsVersion, func(r *Registration) bool {
		hasRange := func(d policy.Destination) bool { return d.LastPort != 0 }
		return slices.ContainsFunc(slices.Concat(r.Egress.Allow, r.Egress.Inspected()), hasRange)
	}},
	{"peers", needsVersion, func(r *Registration) bool { return r.Egress.Peers }},
	{"route", needsVersion, func(r *Registration) bool { return r.Egress.Route != nil }},
	{"unlisted", needsVersion, func(r *Registration) bool { return r.Egress.ForUnlisted() != policy.Deny }},
}

// versioned gives a request its version, and a registration its needs.
func (r Request) versioned() Request {
	r.Version = usualVersion
	if r.Limits != nil && r.Limits.Upload > 0 { // it may come with an update, which has no registration
		r.Version = uploadVersion
	}
	if r.Registration == nil {
		return r
	}
	r.Registration = new(*r.Registration)
	r.Registration.leaveOutSocket()
	for _, f := range features {
		if f.isNeeded(r.Registration) {
			r.Registration.Needs = append(r.Registration.Needs, f.name)
			r.Version = max(r.Version, f.version)
		}
	}
	return r
}

// leaveOutSocket is for the first release's monitor. That hears of a socket only under require.one_program, and so
// would kill for one that the filter now reports, such as AF_PACKET. If the list of calls lacks socket, it fails it.
// The filter is built already, so no other socket is affected, and later monitors answer reported calls first.
func (r *Registration) leaveOutSocket() {
	if r.Task.IsOneProgram {
		return
	}
	listed := slices.Clone(r.Task.Syscalls)
	if listed == nil {
		listed = syscalls.Notifiable()
	}
	r.Task.Syscalls = slices.DeleteFunc(listed, func(name string) bool { return name == "socket" })
}

// CheckSupported refuses a request whose version, isolation or needs this monitor does not know.
func (r Request) CheckSupported() error {
	if r.Version < OldestVersion || r.Version > Version {
		return unsupported("the monitor speaks version %d and the runtime version %d", Version, r.Version)
	}
	if r.Registration == nil || r.Registration.Profile == nil {
		return nil
	}
	name := r.Registration.Profile.Isolation
	if _, err := isolation.Lookup(name); err != nil {
		return unsupported("the monitor does not know the isolation %.80q", name)
	}
	for _, need := range r.Registration.Needs {
		if !slices.ContainsFunc(features, func(f feature) bool { return f.name == need }) {
			return unsupported("the monitor does not know the feature %.80q", need)
		}
	}
	return nil
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf(format+"; to upgrade it, run: hardenedd --replace", args...)
}
