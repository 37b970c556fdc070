package policy

import (
	"fmt"
	"hardened/internal/syscalls"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// engineAppArmorProfiles begin the names of those that engines apply unasked.
var engineAppArmorProfiles = []string{
	"docker-default", "cri-containerd.apparmor.d", "crio-default", "containers-default-", "nerdctl-default", "unconfined",
}

// planIsolation comes after the steps that any isolation has, so that what is never permitted is refused as such.
func (pl *planner) planIsolation(plan *Plan, _ *Request) error {
	p, spec := pl.profile, plan.Spec
	if err := p.checkIsolation(pl.limits); err != nil || !p.UsesGvisor() {
		return err
	}
	for _, namespace := range spec.Linux.Namespaces {
		switch {
		case namespace.Type == specs.UserNamespace:
			return p.refuseUnderGvisor("a user namespace", whyNoOwnUsers)
		case namespace.Type == specs.PIDNamespace && namespace.Path != "":
			return p.refuseUnderGvisor("a shared pid namespace", "each container has a kernel of its own")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Linux.Sysctl)) {
		if !strings.HasPrefix(name, "net.") {
			return p.refuseUnderGvisor(fmt.Sprintf("the sysctl %.80q", name), "of the host's settings only the network's reach the workload")
		}
	}
	if spec.Hooks != nil && len(spec.Hooks.StartContainer) > 0 {
		return p.refuseUnderGvisor("a startContainer hook", "it would run a program of the image on the host's kernel")
	}
	if !slices.ContainsFunc(spec.Mounts, func(m specs.Mount) bool { return m.Type == "proc" && !IsBind(m) }) {
		return p.refuseUnderGvisor("a container without /proc", "gVisor is started from there")
	}
	pl.openLowPorts(spec)
	pl.changed(`isolation is "gvisor"`, "gave the workload a kernel of its own")
	return nil
}

// openLowPorts stands in for a capability that gVisor, which binds for the workload, does not have on the host.
func (pl *planner) openLowPorts(spec *specs.Spec) {
	const sysctl = "net.ipv4.ip_unprivileged_port_start"
	_, isSet := spec.Linux.Sysctl[sysctl]
	isOwnNetwork := slices.Contains(spec.Linux.Namespaces, specs.LinuxNamespace{Type: specs.NetworkNamespace})
	if !isSet && isOwnNetwork && slices.Contains(spec.Process.Capabilities.Effective, "CAP_NET_BIND_SERVICE") {
		settings := map[string]string{sysctl: "0"}
		maps.Copy(settings, spec.Linux.Sysctl)
		spec.Linux.Sysctl = settings
		pl.changed("CAP_NET_BIND_SERVICE does not reach beyond gVisor", "let any user bind a port below 1024")
	}
}

// planGuestProcess is for the first process and for each exec.
func (pl *planner) planGuestProcess(process *specs.Process, inherited []Descriptor) error {
	p := pl.profile
	if !p.UsesGvisor() {
		return nil
	}
	if i := slices.IndexFunc(inherited, func(d Descriptor) bool { return d.Number > 2 }); i >= 0 {
		return p.refuseUnderGvisor(fmt.Sprint("the further descriptor ", inherited[i].Number), "only stdio is passed through")
	}
	const whyNoLabels = "the host's security modules do not see the workload"
	isEngines := slices.ContainsFunc(engineAppArmorProfiles, func(prefix string) bool { return strings.HasPrefix(process.ApparmorProfile, prefix) })
	switch {
	case process.SelinuxLabel != "":
		return p.refuseUnderGvisor("an SELinux label", whyNoLabels)
	case isEngines:
		pl.changed("engines add it unasked, and "+whyNoLabels, "left out the AppArmor profile %s", process.ApparmorProfile)
		process.ApparmorProfile = ""
	case process.ApparmorProfile != "":
		return p.refuseUnderGvisor(fmt.Sprintf("the AppArmor profile %.80q", process.ApparmorProfile), whyNoLabels)
	}
	return nil
}

// buildFilters gives a container under gVisor three: the request's own goes into the guest's, and the host's two are for gVisor itself.
func (pl *planner) buildFilters(plan *Plan) (_ syscalls.Filters, err error) {
	in := syscalls.Inputs{
		Arch: syscalls.Arch(pl.node.Arch), Permitted: pl.profile.Permit.Syscalls, Request: plan.Spec.Linux.Seccomp, Unnamed: pl.node.UnnamedSyscalls,
		Listed: pl.task.Syscalls, Supervision: pl.supervision(),
	}
	if pl.profile.UsesGvisor() {
		if plan.GuestFilter, err = syscalls.BuildGuest(in.Arch, in.Permitted, in.Request); err != nil {
			return syscalls.Filters{}, err
		}
		in.Permitted, in.Request, in.Supervision = syscalls.NeededByGvisor, nil, syscalls.Supervision{Allocations: in.Supervision.Allocations, NoListeners: true}
	}
	return syscalls.Build(in)
}
