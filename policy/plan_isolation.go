package policy

import (
	"fmt"
	"hardened/internal/isolation"
	"hardened/internal/syscalls"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// planIsolation comes after the steps that any isolation has, so that what is never permitted is refused as such.
func (pl *planner) planIsolation(plan *Plan, _ *Request) error {
	p := pl.profile
	if err := p.checkIsolation(pl.limits); err != nil {
		return err
	}
	if err := p.checkNeeds(needsOf(plan.Spec)); err != nil {
		return err
	}
	kind := isolation.Of(p.Isolation)
	if !kind.Has(isolation.BindService) && slices.Contains(plan.Spec.Linux.Namespaces, ownNetwork) {
		pl.lacksBindService = kind.WhyNot(isolation.BindService)
	}
	pl.openLowPorts(plan.Spec)
	if kind.Has(isolation.GuestKernel) {
		pl.changed(inOther, fmt.Sprintf("isolation is %q", kind.Name), "gave the workload a kernel of its own")
	}
	return nil
}

func needsOf(spec *specs.Spec) []need {
	var needs []need
	for _, namespace := range spec.Linux.Namespaces {
		sharesPIDs := namespace.Type == specs.PIDNamespace && namespace.Path != ""
		needs = append(needs,
			need{"a user namespace", namespace.Type == specs.UserNamespace, isolation.UserNamespace},
			need{"a shared pid namespace", sharesPIDs, isolation.SharedPIDNamespace},
		)
	}
	for _, name := range sortedKeys(spec.Linux.Sysctl) {
		what := fmt.Sprintf("the sysctl %.80q", name)
		needs = append(needs, need{what, !strings.HasPrefix(name, "net."), isolation.Sysctls})
	}
	return append(needs,
		need{"a startContainer hook", spec.Hooks != nil && len(spec.Hooks.StartContainer) > 0, isolation.StartHooks},
		need{"a container without /proc", !hasProc(spec), isolation.NoProc},
	)
}

// openLowPorts makes up for a capability that the request has, and that would have no effect.
func (pl *planner) openLowPorts(spec *specs.Spec) {
	const sysctl = "net.ipv4.ip_unprivileged_port_start"
	_, isSet := spec.Linux.Sysctl[sysctl]
	why := pl.lacksBindService
	capabilities := spec.Process.Capabilities.Effective
	if !spec.Process.NoNewPrivileges {
		capabilities = spec.Process.Capabilities.Bounding // what sudo gives
	}
	if why != "" && !isSet && slices.Contains(capabilities, "CAP_NET_BIND_SERVICE") {
		settings := map[string]string{sysctl: "0"}
		maps.Copy(settings, spec.Linux.Sysctl)
		spec.Linux.Sysctl = settings
		pl.changed(inOther, why, "let any user bind a port below 1024")
	}
}

// engineAppArmorProfiles begin the names of those that engines apply unasked.
var engineAppArmorProfiles = []string{
	"docker-default", "cri-containerd.apparmor.d", "crio-default", "containers-default-", "nerdctl-default",
	"unconfined",
}

// planProcessIsolation is for the first process and for each exec.
func (pl *planner) planProcessIsolation(process *specs.Process, inherited []Descriptor) error {
	p := pl.profile
	kind, err := isolation.Lookup(p.Isolation)
	if err != nil {
		return p.refuseUnderIsolation("a process", err.Error())
	}
	isEngines := hasAnyPrefix(process.ApparmorProfile, engineAppArmorProfiles)
	if isEngines && !kind.Has(isolation.SecurityLabels) {
		why := "engines add it unasked, and " + kind.WhyNot(isolation.SecurityLabels)
		pl.changed(inOther, why, "left out the AppArmor profile %s", process.ApparmorProfile)
		process.ApparmorProfile = ""
	}
	var needs []need
	for _, d := range inherited {
		needs = append(needs, need{fmt.Sprint("the further descriptor ", d.Number), d.Number > 2, isolation.ExtraFiles})
	}
	appArmor := fmt.Sprintf("the AppArmor profile %.80q", process.ApparmorProfile)
	return p.checkNeeds(append(needs,
		need{"an SELinux label", process.SelinuxLabel != "", isolation.SecurityLabels},
		need{appArmor, process.ApparmorProfile != "", isolation.SecurityLabels},
	))
}

// buildFilters returns the early and the late filter. Where there is a guest kernel, those two confine it,
// and the workload gets a third, into which the request's own filter goes.
func (pl *planner) buildFilters(plan *Plan) (_ syscalls.Filters, err error) {
	in := syscalls.Inputs{
		Arch:        syscalls.Arch(pl.node.Arch),
		Permitted:   pl.profile.Permit.Syscalls,
		Request:     plan.Spec.Linux.Seccomp,
		Unnamed:     pl.node.UnnamedSyscalls,
		Listed:      pl.task.Syscalls,
		Supervision: pl.supervision(),
	}
	if kind := isolation.Of(pl.profile.Isolation); kind.Has(isolation.GuestKernel) {
		if plan.GuestFilter, err = syscalls.BuildGuest(in.Arch, in.Permitted, in.Request); err != nil {
			return syscalls.Filters{}, err
		}
		in.Permitted = kind.HostCalls
		in.Request = nil
		in.Supervision = syscalls.Supervision{Allocations: in.Supervision.Allocations, NoListeners: true}
	}
	return syscalls.Build(in)
}
