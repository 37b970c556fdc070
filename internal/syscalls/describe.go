package syscalls

import (
	"fmt"
	"slices"
	"strings"
)

// Describe names a watched or reported call, with the argument for which it is denied, if there is one.
func Describe(name string, args [6]uint64) string {
	if argument := deniedArgument(name, args); argument != "" {
		return name + " with " + argument
	}
	return name
}

func deniedArgument(name string, args [6]uint64) string {
	switch name {
	case "clone":
		return namespaceNames(args[0])
	case "ioctl":
		return map[uint32]string{tiocsti: "TIOCSTI", tioclinux: "TIOCLINUX"}[uint32(args[1])]
	case "personality":
		return "ADDR_NO_RANDOMIZE"
	case "seccomp":
		return "SECCOMP_FILTER_FLAG_NEW_LISTENER"
	case "socket":
		return socketName(args[0])
	}
	return ""
}

func namespaceNames(flags uint64) string {
	var names []string
	for flag, name := range map[uint64]string{
		cloneNewCgroup: "CLONE_NEWCGROUP", cloneNewIPC: "CLONE_NEWIPC", cloneNewNet: "CLONE_NEWNET",
		cloneNewNS: "CLONE_NEWNS", cloneNewPID: "CLONE_NEWPID", cloneNewUser: "CLONE_NEWUSER",
		cloneNewUTS: "CLONE_NEWUTS",
	} {
		if flags&flag != 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, "|")
}

// socketName gives the protocol for netlink, of which only one is reported.
func socketName(family uint64) string {
	name, isKnown := map[uint64]string{
		afNetlink: "NETLINK_NETFILTER",
		afPacket:  "AF_PACKET", afCAN: "AF_CAN", afTIPC: "AF_TIPC", afBluetooth: "AF_BLUETOOTH",
		afALG: "AF_ALG", afVsock: "AF_VSOCK", afXDP: "AF_XDP",
	}[family]
	if !isKnown {
		return fmt.Sprint("the family ", family)
	}
	return name
}

// NeededCapability is for the watched calls that the kernel refuses without one, even if the filter lets them pass.
func NeededCapability(name string, args [6]uint64) string {
	switch name {
	case "clone", "unshare":
		if args[0]&namespaceFlags != 0 && args[0]&cloneNewUser == 0 {
			return "CAP_SYS_ADMIN"
		}
	case "mount", "umount2", "pivot_root", "mount_setattr", "move_mount", "fsopen", "fsconfig", "fsmount", "fspick",
		"swapon", "swapoff", "quotactl", "sethostname", "setdomainname":
		return "CAP_SYS_ADMIN"
	case "settimeofday", "clock_settime":
		return "CAP_SYS_TIME"
	case "acct":
		return "CAP_SYS_PACCT"
	case "bpf":
		return "CAP_BPF"
	case "syslog":
		return "CAP_SYSLOG"
	case "reboot":
		return "CAP_SYS_BOOT"
	}
	return ""
}
