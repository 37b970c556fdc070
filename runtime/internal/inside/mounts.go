package inside

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// KeepMountsIn stops the mounts that follow from spreading to the host through a shared volume.
func KeepMountsIn() error {
	return unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Propagation: unix.MS_SLAVE})
}

// ShowAt mounts a folder at another too.
func ShowAt(folder, other string) error {
	if err := unix.Mount(folder, other, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("show %s at %s: %w", folder, other, err)
	}
	return nil
}

// Seal makes a mount read-only.
func Seal(mount string) error {
	if err := unix.MountSetattr(unix.AT_FDCWD, mount, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("make %s read-only: %w", mount, err)
	}
	return nil
}

// Freeze covers an open file or folder with a read-only mount of itself. Nothing in it can then be changed, renamed or linked.
func Freeze(handle int) error {
	const whole = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	copied, err := unix.OpenTree(handle, "", whole|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	if err = unix.MountSetattr(copied, "", whole, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}); err == nil {
		err = unix.MoveMount(copied, "", handle, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	}
	return errors.Join(err, unix.Close(copied))
}
