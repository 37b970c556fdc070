package linux

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// AsUser is for root. It runs a function that reaches and makes files as a user, with that user's rights alone.
// Root can make a file in a user namespace's tmpfs in no other way, since that has no name for it.
func AsUser(uid, gid int, function func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := setFileIDs(uid, gid)
	if err == nil {
		err = function()
	}
	return errors.Join(err, setFileIDs(0, 0))
}

// ActAsOwner makes a file's owner that of all that the calling thread creates from now on, and keeps the thread's
// capabilities. It is for a thread that will end, as that of InMounts does.
func ActAsOwner(path string) error {
	const keepCapabilities = 1 << 2 // SECBIT_NO_SETUID_FIXUP
	var owner unix.Stat_t
	if err := unix.Stat(path, &owner); err != nil {
		return &os.PathError{Op: "stat", Path: path, Err: err}
	}
	if err := unix.Prctl(unix.PR_SET_SECUREBITS, keepCapabilities, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	return setFileIDs(int(owner.Uid), int(owner.Gid))
}

func setFileIDs(uid, gid int) error {
	return errors.Join(unix.Setfsgid(gid), unix.Setfsuid(uid))
}
