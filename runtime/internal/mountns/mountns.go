// Package mountns works among a container's own mounts, from outside the container.
package mountns

import (
	"fmt"
	"hardened/internal/linux"
	"os"

	"golang.org/x/sys/unix"
)

// Do runs a function on a thread whose root and mounts are those of a process, so that no path
// can lead it to the host. The function must stay on its goroutine, and has no /proc/self.
func Do(pid int, function func() error) error {
	mounts, err := os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid))
	if err != nil {
		return err
	}
	defer mounts.Close()
	return linux.InMounts(mounts, function)
}

// Change is [Do] for a function that mounts. Its mounts do not spread to the host through a shared volume.
func Change(pid int, function func() error) error {
	return Do(pid, func() error {
		err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Propagation: unix.MS_SLAVE})
		if err != nil {
			return err
		}
		return function()
	})
}

// Open returns a handle on a path that has no link in it.
func Open(path string) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	handle, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err != nil {
		return 0, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return handle, nil
}

// HasProc reports whether /proc is the kernel's.
func HasProc() bool {
	handle, err := Open("/proc")
	if err != nil {
		return false
	}
	defer unix.Close(handle)
	var filesystem unix.Statfs_t
	return unix.Fstatfs(handle, &filesystem) == nil && filesystem.Type == unix.PROC_SUPER_MAGIC
}
