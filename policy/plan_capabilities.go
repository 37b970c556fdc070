package policy

import (
	"hardened/internal/codes"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

var (
	// ordinaryCapabilities act only on the container's own files and processes. A request keeps those it has.
	ordinaryCapabilities = []string{
		"CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_KILL", "CAP_SETGID", "CAP_SETUID",
		"CAP_SETPCAP", "CAP_SETFCAP", "CAP_NET_BIND_SERVICE", "CAP_SYS_CHROOT", "CAP_AUDIT_WRITE",
		"CAP_IPC_LOCK", "CAP_NET_BROADCAST",
	}
	// trimmedCapabilities come with every engine's defaults, so they are dropped and not refused.
	trimmedCapabilities = []string{"CAP_NET_RAW", "CAP_MKNOD"}
	// dangerousCapabilities must be permitted.
	dangerousCapabilities = []string{
		"CAP_SYS_ADMIN", "CAP_NET_ADMIN", "CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH", "CAP_SYS_NICE", "CAP_SYS_RESOURCE",
		"CAP_SYS_TIME", "CAP_SYS_PACCT", "CAP_SYS_TTY_CONFIG", "CAP_SYSLOG", "CAP_LINUX_IMMUTABLE", "CAP_LEASE",
		"CAP_IPC_OWNER", "CAP_AUDIT_CONTROL", "CAP_AUDIT_READ", "CAP_MAC_ADMIN", "CAP_MAC_OVERRIDE", "CAP_WAKE_ALARM",
		"CAP_BLOCK_SUSPEND", "CAP_PERFMON", "CAP_BPF", "CAP_CHECKPOINT_RESTORE",
	}
	forbiddenCapabilities = []string{"CAP_SYS_MODULE", "CAP_SYS_RAWIO", "CAP_SYS_BOOT"}
)

var evenIfPermitted = map[string]string{
	"CAP_NET_RAW": "even then only TCP and UDP can leave the container, so ping reaches no other host",
	"CAP_MKNOD":   "even then only a standard or a permitted device can be opened",
}

const whyCapabilityForbidden = "it gives control of the kernel or the hardware"

// hasEveryCapability recognises a privileged process. The full set differs
// from host to host, so it looks for those that nobody asks for together.
func hasEveryCapability(process *specs.Process) bool {
	if process.Capabilities == nil {
		return false
	}
	lacks := func(name string) bool { return !slices.Contains(process.Capabilities.Bounding, name) }
	return !lacks("CAP_SYS_ADMIN") && !slices.ContainsFunc(forbiddenCapabilities, lacks)
}

// planCapabilities never returns nil, which would leave the choice to libcontainer.
func (pl *planner) planCapabilities(asked *specs.LinuxCapabilities) (*specs.LinuxCapabilities, error) {
	granted := copyOf(asked)
	permitted := pl.profile.Capabilities()
	var dropped, refused []string
	isStripped := false
	for _, set := range []*[]string{
		&granted.Bounding, &granted.Effective, &granted.Permitted, &granted.Inheritable, &granted.Ambient,
	} {
		var kept []string
		for _, name := range *set {
			switch what := "the capability " + name; {
			case slices.Contains(forbiddenCapabilities, name):
				return nil, refuseAlways(codes.Capability, what, whyCapabilityForbidden)
			case slices.Contains(permitted, name):
				kept = append(kept, name)
			case slices.Contains(ordinaryCapabilities, name):
				isStripped = true
			case slices.Contains(trimmedCapabilities, name):
				dropped = append(dropped, name)
			case slices.Contains(dangerousCapabilities, name):
				refused = appendNew(refused, name)
			default:
				return nil, refuseInvalid(what, "there is none of that name")
			}
		}
		*set = kept
	}
	if len(refused) > 0 {
		fix := pl.profile.edit(pl.profile.permitCapabilities(refused...))
		what := "the capability " + strings.Join(refused, ", ")
		return nil, Refuse(codes.Capability, what, "it reaches beyond the container", fix)
	}
	if isStripped {
		change := pl.changed(inCapabilities, "", "dropped the ordinary capabilities")
		change.undoneBy(pl.profile.edit(set("require.no_capabilities", "false")))
	}
	for _, name := range trimmedCapabilities {
		if slices.Contains(dropped, name) {
			change := pl.changed(inCapabilities, "engines add it unasked", "dropped %s", name)
			change.Subject = name
			fix := pl.profile.edit(pl.profile.permitCapabilities(name))
			fix.Advice = evenIfPermitted[name]
			change.undoneBy(fix)
		}
	}
	return granted, nil
}

func (p *Profile) permitCapabilities(names ...string) Edit {
	return add("permit.capabilities", p.Permit.Capabilities, names...)
}

// Capabilities lists all that a process under the profile can have.
func (p *Profile) Capabilities() []string {
	if p.Require.NoCapabilities {
		return p.Permit.Capabilities
	}
	return slices.Concat(ordinaryCapabilities, p.Permit.Capabilities)
}
