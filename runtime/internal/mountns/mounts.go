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

// share gives another folder a part of a temporary folder's space.
// The part is hidden there, and mounted so that it cannot be removed.
func share(folder, other string) error {
	part := folder + "/." + strings.ReplaceAll(other[1:], "/", "-")
	err := makeTemporaryFolder(part)
	if err == nil {
		err = errors.Join(
			unix.Mount(part, other, "", unix.MS_BIND, ""),
			unix.Mount("tmpfs", part, "tmpfs", unix.MS_RDONLY, "size=4096,mode=555"),
		)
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

// HasWritableAlias reports whether an open file could be changed through another of its names.
// An overlay would part the two first.
func HasWritableAlias(handle int) bool {
	var (
		info       unix.Stat_t
		filesystem unix.Statfs_t
	)
	if errors.Join(unix.Fstat(handle, &info), unix.Fstatfs(handle, &filesystem)) != nil {
		return true
	}
	hasAlias := info.Mode&unix.S_IFMT == unix.S_IFREG && info.Nlink > 1
	return hasAlias && filesystem.Flags&unix.ST_RDONLY == 0 && filesystem.Type != unix.OVERLAYFS_SUPER_MAGIC
}

// Seal makes mounts read-only. It passes over one that a later mount covers, as may happen to a trust store.
func Seal(mounts []string) error {
	for _, mount := range mounts {
		err := unix.MountSetattr(unix.AT_FDCWD, mount, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("make %s read-only: %w", mount, err)
		}
	}
	return nil
}

// Freeze covers an open file or folder with a read-only mount of itself.
// Nothing in it can then be changed, renamed or linked.
func Freeze(handle int) error {
	copied, err := ReadOnlyCopy(handle, "")
	if err != nil {
		return err
	}
	defer copied.Close()
	return unix.MoveMount(int(copied.Fd()), "", handle, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}
