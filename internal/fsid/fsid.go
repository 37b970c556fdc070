// Package fsid lets the host's root make files in a user namespace's tmpfs, which has no name for it.
package fsid

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// keepCapabilities is SECBIT_NO_SETUID_FIXUP.
const keepCapabilities = 1 << 2

// ActAsOwner makes a file's owner that of all that the calling thread creates. The thread must be locked.
func ActAsOwner(path string) error {
	var owner unix.Stat_t
	if err := unix.Stat(path, &owner); err != nil {
		return &os.PathError{Op: "stat", Path: path, Err: err}
	}
	if err := unix.Prctl(unix.PR_SET_SECUREBITS, keepCapabilities, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	return errors.Join(unix.Setfsgid(int(owner.Gid)), unix.Setfsuid(int(owner.Uid)))
}
