package mountns

import (
	"errors"
	"fmt"
	"hardened/internal/linux"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// KeepMountsIn stops the mounts that follow from spreading to the host through a shared volume.
func KeepMountsIn() error {
	return unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Propagation: unix.MS_SLAVE})
}

// Share gives another folder a part of a temporary folder's space. The part is hidden there, and mounted so that it cannot be removed.
func Share(folder, other string) error {
	part := folder + "/." + strings.ReplaceAll(other[1:], "/", "-")
	err := makeTemporaryFolder(part)
	if err == nil {
		err = errors.Join(unix.Mount(part, other, "", unix.MS_BIND, ""), unix.Mount("tmpfs", part, "tmpfs", unix.MS_RDONLY, "size=4096,mode=555"))
	}
	if err != nil {
		return fmt.Errorf("share %s with %s: %w", folder, other, err)
	}
	return nil
}

// makeTemporaryFolder acts as the parent's owner, since a user namespace's filesystem has no name for ours.
func makeTemporaryFolder(folder string) error {
	var owner unix.Stat_t
	if err := unix.Stat(path.Dir(folder), &owner); err != nil {
		return err
	}
	return linux.AsUser(int(owner.Uid), int(owner.Gid), func() error {
		if err := os.Mkdir(folder, 0o700); err != nil {
			return err
		}
		return unix.Chmod(folder, 0o1777)
	})
}

// HasWritableAlias reports whether an open file could be changed through another of its names. An overlay would part the two first.
func HasWritableAlias(handle int) bool {
	var (
		info       unix.Stat_t
		filesystem unix.Statfs_t
	)
	if errors.Join(unix.Fstat(handle, &info), unix.Fstatfs(handle, &filesystem)) != nil {
		return true
	}
	return info.Mode&unix.S_IFMT == unix.S_IFREG && info.Nlink > 1 && filesystem.Flags&unix.ST_RDONLY == 0 && filesystem.Type != unix.OVERLAYFS_SUPER_MAGIC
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
