package guest

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

const nobody = 65534

// dropPrivileges leaves no thread a capability. Each has its own, and only a change of user reaches all at once.
// The calling thread then goes back to being root, without any, since the guest kernel obeys no other user.
func dropPrivileges() error {
	for _, step := range []func() error{
		func() error { return unix.Prctl(unix.PR_SET_KEEPCAPS, 1, 0, 0, 0) },
		func() error { return syscall.Setresuid(nobody, nobody, nobody) },
		func() error { return keepOnly(1 << unix.CAP_SETUID) },
		becomeRootAlone,
		func() error { return keepOnly(0) }, // no_new_privs keeps a program that root runs from getting them back
	} {
		if err := step(); err != nil {
			return fmt.Errorf("drop privileges: %w", err)
		}
	}
	return nil
}

func keepOnly(capabilities uint32) error {
	sets := [2]unix.CapUserData{{Effective: capabilities, Permitted: capabilities}}
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
}

func becomeRootAlone() error {
	if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
