package syscalls

import "golang.org/x/sys/unix"

const (
	namespaceFlags = unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC |
		unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET

	socketTypeMask = 0xf // the rest of the type is flags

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
			when(watch, intIs(1, unix.TIOCSTI)),
			when(watch, intIs(1, unix.TIOCLINUX)),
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
		rules:     []rule{when(watch, hasBits(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER))},
		otherwise: allow,
	},
	"socket": {
		rules: []rule{
			// The kernel turns this type into AF_PACKET, which the egress programs do not see.
			when(fail(unix.EAFNOSUPPORT), is(0, unix.AF_INET), hasBits(1, socketTypeMask, unix.SOCK_PACKET)),
			when(allow, is(0, unix.AF_UNIX)),
			when(allow, is(0, unix.AF_INET)),
			when(allow, is(0, unix.AF_INET6)),
			// C libraries list the interfaces this way.
			when(allow, is(0, unix.AF_NETLINK), intIs(2, unix.NETLINK_ROUTE)),
			// PAM takes this error to mean a kernel without auditing, and any other as a failure.
			when(fail(unix.EPROTONOSUPPORT), is(0, unix.AF_NETLINK)),
		},
		otherwise: fail(unix.EAFNOSUPPORT),
	},
	"socketpair": {
		rules:     []rule{when(allow, is(0, unix.AF_UNIX))},
		otherwise: fail(unix.EAFNOSUPPORT),
	},
}

// neverWidened says why a narrowed call cannot be permitted whole.
var neverWidened = map[string]string{
	"ioctl":      "it would let a container type into the host's terminal",
	"seccomp":    "a container's own listener could answer in place of the monitor",
	"socket":     "other socket families bypass the egress filter",
	"socketpair": "other socket families bypass the egress filter",
}
