package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Isolation says which kernel a container's programs run on.
type Isolation string

// The isolations.
const (
	// IsolationNamespaces is the host's kernel. The empty isolation means the same.
	IsolationNamespaces Isolation = "namespaces"
	// IsolationGvisor is a gVisor kernel of the container's own, which itself runs in the container's namespaces and cgroups.
	IsolationGvisor Isolation = "gvisor"
)

func parseIsolation(text string) (Isolation, error) {
	word, err := oneOf(strings.ToLower(text), "isolation", []string{string(IsolationNamespaces), string(IsolationGvisor)})
	return Isolation(word), err
}

// UsesGvisor reports whether the profile's containers need runsc.
func (p *Profile) UsesGvisor() bool { return p.Isolation == IsolationGvisor }

// The least in which gVisor starts and takes an exec.
const (
	leastGvisorTasks  = 128
	leastGvisorMemory = 48 << 20
)

// CheckIsolation refuses a profile that sets a key which its isolation cannot enforce. The error is a [Refusal].
// That is no error in the config, or one profile's choice would spoil all that inherit from it.
func (p *Profile) CheckIsolation() error { return p.checkIsolation(p.Limits) }

func (p *Profile) checkIsolation(limits Limits) error {
	if !p.UsesGvisor() {
		return nil
	}
	const (
		unseen     = "the host's kernel does not see the workload's processes"
		tooLate    = "gVisor reports a call without waiting for an answer"
		noLandlock = "gVisor has no Landlock"
	)
	permits := func(capability string) bool { return slices.Contains(p.Permit.Capabilities, capability) }
	for _, key := range []struct {
		isSet     bool
		name, why string
	}{
		{p.Programs != nil, "programs", noLandlock},
		{len(p.Tools) > 0, "tools", noLandlock},
		{p.Learns, "learn", unseen},
		{p.Baseline != "", "baseline", unseen},
		{p.Syscalls != nil, "syscalls", "gVisor does not report the calls that a filter denies"},
		{limits.Processes > 0, "limits.processes", unseen},
		{limits.ExecMS > 0, "limits.exec_time", unseen},
		{limits.Tasks < leastGvisorTasks, fmt.Sprint("limits.tasks below ", leastGvisorTasks), "gVisor's own threads count"},
		{limits.Memory < leastGvisorMemory, "limits.memory below " + memoryLimit.unit.Format(leastGvisorMemory), "gVisor's own memory counts"},
		{p.Require.OneProgram, "require.one_program", tooLate},
		{p.Filesystem.KillsOnWrite, `filesystem.on_write = "kill"`, "gVisor fails a write without telling the host"},
		{p.Require.UserNamespace, "require.user_namespace", whyNoOwnUsers},
		{len(p.Permit.Devices) > 0, "permit.devices", "gVisor passes no device through"},
		{len(p.Permit.HostNamespaces) > 0, "permit.host_namespaces", "the workload is in none of the host's"},
		{permits("CAP_SYS_ADMIN"), "CAP_SYS_ADMIN in permit.capabilities", "gVisor fails the watched calls for lack of it"},
		{permits("CAP_NET_ADMIN"), "CAP_NET_ADMIN in permit.capabilities", whyPlainSockets},
		{permits("CAP_NET_RAW"), "CAP_NET_RAW in permit.capabilities", whyPlainSockets},
	} {
		if key.isSet {
			return p.refuseUnderGvisor(key.name, key.why)
		}
	}
	return nil
}

const (
	whyNoOwnUsers   = "gVisor makes user namespaces of its own"
	whyPlainSockets = "gVisor passes only TCP and UDP sockets through"
)

// refuseUnderGvisor is for something that only the other isolation can give.
func (p *Profile) refuseUnderGvisor(what, why string) error {
	return &Refusal{what + ` under isolation = "gvisor"`, why, p.hint("", "isolation", `"namespaces"`)}
}
