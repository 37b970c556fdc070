package policy

import (
	"hardened/internal/codes"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// UserNamespace says who gives a container its user namespace.
type UserNamespace string

// The sources of a user namespace.
const (
	// UserNamespaceEngine leaves it to the engine, which usually gives none. The empty value means the same.
	UserNamespaceEngine UserNamespace = "engine"
	// UserNamespacePrivate has the runtime give one to each container or pod that comes without.
	UserNamespacePrivate UserNamespace = "private"
)

// planUsers decides whose root the container's root is, and holds the profile's other keys to that.
func (pl *planner) planUsers(plan *Plan, request *Request) error {
	p := pl.profile
	linux := plan.Spec.Linux
	if err := p.CheckNewPrivileges(); err != nil || hasOwnUsers(linux) {
		return err
	}
	const what = "a container whose users include the host's root"
	isPrivate := p.UserNamespace == UserNamespacePrivate
	switch {
	case !isPrivate && !p.Require.UserNamespace && !p.Permit.NewPrivileges:
		return nil
	case hasNamespace(linux, specs.UserNamespace):
		const why = "the engine's user namespace maps that root, or does not say what it maps"
		return Refuse(codes.UserNamespace, what, why, advise("have the engine map other ids, or make no namespace"))
	case isPrivate:
		return pl.planPrivateUsers(plan, request)
	}
	why := "the profile requires a user namespace"
	if p.Permit.NewPrivileges {
		why = "permit.new_privileges needs a user namespace"
	}
	fix := p.edit(set("user_namespace", `"private"`))
	fix.Advice = "or ask the engine for one with " + p.spell(ownUsersOption)
	return Refuse(codes.UserNamespace, what, why, fix)
}

// planPrivateUsers adds a namespace with no ids, which libcontainer rejects until the runtime has given it some.
func (pl *planner) planPrivateUsers(plan *Plan, request *Request) error {
	linux := plan.Spec.Linux
	if isHosts(linux, request, specs.PIDNamespace) {
		what := "the host's pid namespace (" + pl.profile.spell(hostNamespaceOptions["pid"]) + ")"
		return pl.profile.RefusePrivateUsers(what, "only the host's root can mount its /proc", "")
	}
	linux.Namespaces = append(slices.Clip(linux.Namespaces), specs.LinuxNamespace{Type: specs.UserNamespace})
	plan.HasPrivateUsers = true
	pl.changed(inPrivileges, `user_namespace is "private"`, "gave it a user namespace, and id-mapped its mounts")
	if !isHosts(linux, request, specs.NetworkNamespace) && !slices.Contains(linux.Namespaces, ownNetwork) {
		pl.lacksBindService = "CAP_NET_BIND_SERVICE does not reach a network namespace that the engine made"
	}
	return nil
}

var ownNetwork = specs.LinuxNamespace{Type: specs.NetworkNamespace}

// RefusePrivateUsers returns the [Refusal] of something that a container cannot have with a private user namespace.
// The advice says how to keep the namespace, and may be empty.
func (p *Profile) RefusePrivateUsers(what, why, advice string) error {
	edits := []Edit{set("user_namespace", `"engine"`)}
	if p.Permit.NewPrivileges {
		edits = append(edits, set("permit.new_privileges", "false"))
	}
	if p.Require.UserNamespace {
		edits = append(edits, set("require.user_namespace", "false"))
	}
	fix := p.edit(edits...)
	fix.Advice = join("; ", "that makes the container's root the host's, with no sudo", advice)
	return Refuse(codes.PrivateUsers, what+` under user_namespace = "private"`, why, fix)
}

// CheckNewPrivileges refuses a profile that has permit.new_privileges beside a key that it would undo. The error is a
// [Refusal]. It is no error in the config, or programs in the profile "default" would spoil "workspace".
func (p *Profile) CheckNewPrivileges() error {
	if !p.Permit.NewPrivileges || !p.listsPrograms() {
		return nil
	}
	const why = "Landlock enforces those, and takes effect only where no program can gain privileges"
	fix := p.edit(set("permit.new_privileges", "false"))
	fix.Advice = "or, to keep sudo, list neither"
	return Refuse(codes.NewPrivileges, "permit.new_privileges together with programs or tools", why, fix)
}

func (p *Profile) listsPrograms() bool { return p.Programs != nil || len(p.Tools) > 0 }

// hasOwnUsers trusts the mappings even if the namespace is joined by path:
// libcontainer checks that they are that namespace's.
func hasOwnUsers(linux *specs.Linux) bool {
	mapsRoot := func(m specs.LinuxIDMapping) bool { return m.HostID == 0 }
	return hasNamespace(linux, specs.UserNamespace) && len(linux.UIDMappings) > 0 && len(linux.GIDMappings) > 0 &&
		!slices.ContainsFunc(slices.Concat(linux.UIDMappings, linux.GIDMappings), mapsRoot)
}
