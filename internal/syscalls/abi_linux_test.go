package syscalls

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheNumbersAreLinuxs(t *testing.T) {
	for name, pair := range map[string][2]uint64{
		"cloneThread":        {cloneThread, unix.CLONE_THREAD},
		"cloneNewNS":         {cloneNewNS, unix.CLONE_NEWNS},
		"cloneNewCgroup":     {cloneNewCgroup, unix.CLONE_NEWCGROUP},
		"cloneNewUTS":        {cloneNewUTS, unix.CLONE_NEWUTS},
		"cloneNewIPC":        {cloneNewIPC, unix.CLONE_NEWIPC},
		"cloneNewUser":       {cloneNewUser, unix.CLONE_NEWUSER},
		"cloneNewPID":        {cloneNewPID, unix.CLONE_NEWPID},
		"cloneNewNet":        {cloneNewNet, unix.CLONE_NEWNET},
		"oWronly":            {oWronly, unix.O_WRONLY},
		"oRdwr":              {oRdwr, unix.O_RDWR},
		"oCreat":             {oCreat, unix.O_CREAT},
		"oTrunc":             {oTrunc, unix.O_TRUNC},
		"mfdNoexecSeal":      {mfdNoexecSeal, unix.MFD_NOEXEC_SEAL},
		"seccompNewListener": {seccompNewListener, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER},
		"tiocsti":            {tiocsti, unix.TIOCSTI},
		"tioclinux":          {tioclinux, unix.TIOCLINUX},
		"keyctlGetKeyringID": {keyctlGetKeyringID, unix.KEYCTL_GET_KEYRING_ID},
		"keyctlJoinSession":  {keyctlJoinSession, unix.KEYCTL_JOIN_SESSION_KEYRING},
		"sessionKeyring":     {sessionKeyring, 1<<32 + unix.KEY_SPEC_SESSION_KEYRING},
		"userSessionKeyring": {userSessionKeyring, 1<<32 + unix.KEY_SPEC_USER_SESSION_KEYRING},
		"afUnix":             {afUnix, unix.AF_UNIX},
		"afInet":             {afInet, unix.AF_INET},
		"afInet6":            {afInet6, unix.AF_INET6},
		"afNetlink":          {afNetlink, unix.AF_NETLINK},
		"afPacket":           {afPacket, unix.AF_PACKET},
		"afCAN":              {afCAN, unix.AF_CAN},
		"afTIPC":             {afTIPC, unix.AF_TIPC},
		"afBluetooth":        {afBluetooth, unix.AF_BLUETOOTH},
		"afALG":              {afALG, unix.AF_ALG},
		"afVsock":            {afVsock, unix.AF_VSOCK},
		"afXDP":              {afXDP, unix.AF_XDP},
		"netlinkNetfilter":   {netlinkNetfilter, unix.NETLINK_NETFILTER},
		"netlinkRoute":       {netlinkRoute, unix.NETLINK_ROUTE},
		"protoICMP":          {protoICMP, unix.IPPROTO_ICMP},
		"protoTCP":           {protoTCP, unix.IPPROTO_TCP},
		"protoUDP":           {protoUDP, unix.IPPROTO_UDP},
		"protoICMPv6":        {protoICMPv6, unix.IPPROTO_ICMPV6},
		"eperm":              {eperm, uint64(unix.EPERM)},
		"einval":             {einval, uint64(unix.EINVAL)},
		"enotty":             {enotty, uint64(unix.ENOTTY)},
		"enosys":             {enosys, uint64(unix.ENOSYS)},
		"eprotonosupport":    {eprotonosupport, uint64(unix.EPROTONOSUPPORT)},
		"eafnosupport":       {eafnosupport, uint64(unix.EAFNOSUPPORT)},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s is %#x, want %#x", name, pair[0], pair[1])
		}
	}
}
