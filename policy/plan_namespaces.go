package policy

import (
	"fmt"
	"hardened/internal/codes"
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
		return refuseAlways(codes.HostNamespace, "a shared mount namespace", "the container needs a root of its own")
	}
	if request.NoPivot {
		return refuseAlways(codes.HostNamespace, "--no-pivot", "a process can leave a chroot")
	}
	if len(linux.NetDevices) > 0 {
		return refuseAlways(codes.HostNamespace, "moving a network device of the host into the container",
			"the host would lose it to the workload")
	}

	// Engines share some together, so one fix permits them all.
	var shared []string
	for _, namespace := range isolating {
		if isHosts(linux, request, namespace.kind) {
			shared = append(shared, string(namespace.kind))
		}
	}
	for _, namespace := range isolating {
		if !slices.Contains(shared, string(namespace.kind)) {
			continue
		}
		kind := string(namespace.kind)
		permitted := pl.profile.Permit.HostNamespaces
		if !slices.Contains(permitted, kind) {
			what := fmt.Sprintf("the host's %s namespace (%s)", kind, pl.profile.spell(hostNamespaceOptions[kind]))
			fix := pl.profile.edit(add("permit.host_namespaces", permitted, missingFrom(permitted, shared)...))
			if namespace.kind == specs.NetworkNamespace && pl.profile.isBuild() {
				fix.Advice = bridgeAdvice
			}
			return Refuse(codes.HostNamespace, what, namespace.danger, fix)
		}
		if namespace.kind == specs.NetworkNamespace && plan.Egress.Loopback {
			plan.Egress.Loopback = false
			pl.changed(inNetwork, "in the host's network namespace it leads to the host's services", "denied loopback")
		}
	}
	return nil
}

func isHosts(linux *specs.Linux, request *Request, kind specs.LinuxNamespaceType) bool {
	return !hasNamespace(linux, kind) || slices.Contains(request.HostNamespaces, kind)
}

func hasNamespace(linux *specs.Linux, kind specs.LinuxNamespaceType) bool {
	return slices.ContainsFunc(linux.Namespaces, func(n specs.LinuxNamespace) bool { return n.Type == kind })
}
