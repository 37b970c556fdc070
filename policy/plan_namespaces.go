package policy

import (
	"fmt"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// isolating are the namespaces that a container must not share with the host, and what sharing gives away.
var isolating = []struct {
	kind   specs.LinuxNamespaceType
	danger string
}{
	{specs.NetworkNamespace, "the container could take the host's ports and reach its abstract sockets"},
	{specs.PIDNamespace, "the container could see and signal the host's processes"},
	{specs.IPCNamespace, "the container could use the host's shared memory"},
	{specs.UTSNamespace, "the container would share the host's name"},
}

func (pl *planner) planNamespaces(plan *Plan, request *Request) error {
	linux := plan.Spec.Linux
	if !slices.Contains(linux.Namespaces, specs.LinuxNamespace{Type: specs.MountNamespace}) {
		return refuseAlways("a shared mount namespace", "the container needs a root of its own")
	}
	if request.NoPivot {
		return refuseAlways("--no-pivot", "a process can leave a chroot")
	}
	if len(linux.NetDevices) > 0 {
		return refuseAlways("moving a network device of the host into the container", "the host would lose it to the workload")
	}

	if pl.profile.Require.UserNamespace && !hasOwnUsers(linux) {
		return &Refusal{
			What: "a container whose users include the host's root",
			Why:  "the profile requires a user namespace; ask the engine for one (hostUsers: false in a pod, userns-remap in Docker)",
			Hint: pl.profile.hint("require", "user_namespace", "false"),
		}
	}

	for _, namespace := range isolating {
		listed := slices.ContainsFunc(linux.Namespaces, func(n specs.LinuxNamespace) bool { return n.Type == namespace.kind })
		if listed && !slices.Contains(request.HostNamespaces, namespace.kind) {
			continue
		}
		if permitted := pl.profile.Permit.HostNamespaces; !slices.Contains(permitted, string(namespace.kind)) {
			return &Refusal{
				What: fmt.Sprintf("the host's %[1]s namespace (--%[1]s host)", namespace.kind),
				Why:  namespace.danger,
				Hint: pl.profile.listHint("permit", "host_namespaces", permitted, string(namespace.kind)),
			}
		}
		if namespace.kind == specs.NetworkNamespace && plan.Egress.Loopback {
			plan.Egress.Loopback = false
			pl.changed("in the host's network namespace it leads to the host's services", "denied loopback")
		}
	}
	return nil
}

// hasOwnUsers trusts the mappings even if the namespace is joined by path: libcontainer checks that they are that namespace's.
func hasOwnUsers(linux *specs.Linux) bool {
	isUser := func(n specs.LinuxNamespace) bool { return n.Type == specs.UserNamespace }
	mapsRoot := func(m specs.LinuxIDMapping) bool { return m.HostID == 0 }
	return slices.ContainsFunc(linux.Namespaces, isUser) && len(linux.UIDMappings) > 0 && len(linux.GIDMappings) > 0 &&
		!slices.ContainsFunc(slices.Concat(linux.UIDMappings, linux.GIDMappings), mapsRoot)
}
