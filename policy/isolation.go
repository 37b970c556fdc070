package policy

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/isolation"
	"slices"
	"strings"
)

// Isolation says which kernel a container's programs run on.
type Isolation string

// The isolations.
const (
	// IsolationNamespaces is the host's kernel. The empty isolation means the same.
	IsolationNamespaces Isolation = isolation.Namespaces
	// IsolationGvisor is a gVisor kernel of the container's own, which runs in the container's namespaces and cgroups.
	IsolationGvisor Isolation = isolation.Gvisor
)

var readIsolation = text(func(word string) (Isolation, error) {
	word, err := oneOf(strings.ToLower(word), "isolation", isolation.Names())
	return Isolation(word), err
})

// UsesGvisor reports whether the profile's containers need runsc.
func (p *Profile) UsesGvisor() bool { return p.Isolation == IsolationGvisor }

// CheckIsolation refuses a profile whose isolation is unknown, or cannot enforce a key that the profile sets.
// The error is a [Refusal]. Such a key is no error in the config, or it would spoil every profile that inherits it.
func (p *Profile) CheckIsolation() error { return p.checkIsolation(p.Limits) }

func (p *Profile) checkIsolation(limits Limits) error {
	kind, err := isolation.Lookup(p.Isolation)
	if err != nil {
		return p.refuseUnderIsolation("a container", err.Error())
	}
	permits := func(capability string) bool { return slices.Contains(p.Permit.Capabilities, capability) }
	err = p.checkNeeds([]need{
		{"programs", p.Programs != nil, isolation.Landlock},
		{"tools", len(p.Tools) > 0, isolation.Landlock},
		{"learn", p.Learns, isolation.VisibleProcesses},
		{"baseline", p.Baseline != "", isolation.VisibleProcesses},
		{"syscalls", p.Syscalls != nil, isolation.ReportsDeniedCalls},
		{"limits.processes", limits.Processes > 0, isolation.VisibleProcesses},
		{"limits.exec_time", limits.ExecMS > 0, isolation.VisibleProcesses},
		{"require.one_program", p.Require.OneProgram, isolation.SupervisedCalls},
		{`filesystem.on_write = "kill"`, p.Filesystem.KillsOnWrite, isolation.ReportsDeniedWrite},
		{"require.user_namespace", p.Require.UserNamespace, isolation.UserNamespace},
		{`user_namespace = "private"`, p.UserNamespace == UserNamespacePrivate, isolation.UserNamespace},
		{"permit.new_privileges", p.Permit.NewPrivileges, isolation.UserNamespace},
		{"permit.devices", len(p.Permit.Devices) > 0, isolation.Devices},
		{"permit.host_namespaces", len(p.Permit.HostNamespaces) > 0, isolation.HostNamespaces},
		{"CAP_SYS_ADMIN in permit.capabilities", permits("CAP_SYS_ADMIN"), isolation.SysAdmin},
		{"CAP_NET_ADMIN in permit.capabilities", permits("CAP_NET_ADMIN"), isolation.RawNetwork},
		{"CAP_NET_RAW in permit.capabilities", permits("CAP_NET_RAW"), isolation.RawNetwork},
	})
	switch {
	case err != nil:
		return err
	case limits.Tasks < kind.LeastTasks:
		what := fmt.Sprint("limits.tasks below ", kind.LeastTasks)
		return p.refuseUnderIsolation(what, kind.Kernel+"'s own threads count")
	case limits.Memory < kind.LeastMemory:
		what := "limits.memory below " + memoryLimit.unit.Format(kind.LeastMemory)
		return p.refuseUnderIsolation(what, kind.Kernel+"'s own memory counts")
	}
	return nil
}

// need is something in a profile or a request that only an isolation with a certain feature can give.
type need struct {
	what    string
	isAsked bool
	feature isolation.Feature
}

// checkNeeds refuses the first thing that is asked for, and that the profile's isolation cannot give.
func (p *Profile) checkNeeds(needs []need) error {
	kind := isolation.Of(p.Isolation)
	for _, n := range needs {
		if n.isAsked && !kind.Has(n.feature) {
			return p.refuseUnderIsolation(n.what, kind.WhyNot(n.feature))
		}
	}
	return nil
}

// refuseUnderIsolation is for something that the host's kernel can give, and the profile's isolation cannot.
func (p *Profile) refuseUnderIsolation(what, why string) error {
	what = fmt.Sprintf("%s under isolation = %.80q", what, p.Isolation)
	return Refuse(codes.Isolation, what, why, p.FixFor(Attempt{Code: codes.Isolation}))
}
