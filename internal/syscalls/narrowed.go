package syscalls

import "slices"

const (
	namespaceFlags = cloneNewNS | cloneNewCgroup | cloneNewUTS | cloneNewIPC |
		cloneNewUser | cloneNewPID | cloneNewNet

	rareSocketTypes = 0xc // clear in SOCK_STREAM, SOCK_DGRAM and SOCK_RAW alone

	personaLinux32  = 0x8
	personaUname26  = 0x20000
	personaNoRandom = 0x40000
	personaQuery    = 0xffffffff
)

// narrowed calls are decided by their arguments. The first rule that matches wins.
var narrowed = map[string]ruleSet{
	"clone": {
		rules:     []rule{when(allow, hasBits(0, namespaceFlags, 0))},
		otherwise: watch,
	},
	"ioctl": {
		rules: []rule{
			// Both type into a terminal, which a shell on the host may read next.
			when(watch, intIs(1, tiocsti)),
			when(watch, intIs(1, tioclinux)),
		},
		otherwise: allow,
	},
	"personality": {
		rules: []rule{
			when(allow, hasBits(0, ^uint64(personaLinux32|personaUname26), 0)),
			when(allow, is(0, personaQuery)),
			// Debuggers and sanitizers turn address randomisation off.
			when(watch, hasBits(0, ^uint64(personaLinux32|personaUname26), personaNoRandom)),
		},
		otherwise: absent,
	},
	"seccomp": {
		// Filters only add restrictions, but a newer listener would answer in place of ours.
		rules:     []rule{when(watch, hasBits(1, seccompNewListener, seccompNewListener))},
		otherwise: allow,
	},
	"socket": {
		rules: slices.Concat(internetSockets(afInet), internetSockets(afInet6), []rule{
			when(allow, is(0, afUnix)),
			// C libraries list the interfaces this way.
			when(allow, is(0, afNetlink), intIs(2, netlinkRoute)),
			// PAM takes this error to mean a kernel without auditing, and any other as a failure.
			when(fail(eprotonosupport), is(0, afNetlink)),
		}),
		otherwise: fail(eafnosupport),
	},
	"socketpair": {
		rules:     []rule{when(allow, is(0, afUnix))},
		otherwise: fail(eafnosupport),
	},
}

// internetSockets allows the protocols that the egress programs understand. Asking for another,
// such as SCTP, makes the kernel load its module, and the type SOCK_PACKET bypasses those programs.
func internetSockets(family uint64) []rule {
	var rules []rule
	for _, protocol := range []uint32{0, protoTCP, protoUDP, protoICMP, protoICMPv6} {
		rules = append(rules, when(allow, is(0, family), hasBits(1, rareSocketTypes, 0), intIs(2, protocol)))
	}
	return append(rules, when(absent, is(0, family)))
}

// neverWidened says why a narrowed call cannot be permitted whole.
var neverWidened = map[string]string{
	"ioctl":      "it would let a container type into the host's terminal",
	"seccomp":    "a container's own listener could answer in place of the monitor",
	"socket":     "other socket families bypass the egress filter",
	"socketpair": "other socket families bypass the egress filter",
}
