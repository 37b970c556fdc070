package mountns

import (
	"os"

	"golang.org/x/sys/unix"
)

// WritableCopy opens a copy of a mount that is attached nowhere, and so has nothing above it.
func WritableCopy(mount string) (*os.File, error) {
	copied, err := unix.OpenTree(unix.AT_FDCWD, mount, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		return nil, &os.PathError{Op: "open the mount", Path: mount, Err: err}
	}
	if err := unix.MountSetattr(copied, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}); err != nil {
		_ = unix.Close(copied)
		return nil, &os.PathError{Op: "write to the mount", Path: mount, Err: err}
	}
	return os.NewFile(uintptr(copied), mount), nil
}
