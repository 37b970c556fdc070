package idmap

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Attach runs in init, before libcontainer. It puts the descriptors of [Users.Mounts] where the translated request
// expects them. Init's mounts are its own already, so the host sees none of this.
func Attach(root string, mounts []int) error {
	if err := cover(layout.StagingDir); err != nil {
		return err
	}
	for i, mount := range mounts[1:] {
		if err := attach(mount, stagingPath(i)); err != nil {
			return err
		}
	}
	// The root keeps its path, by which hooks find it. An engine lets only the node's root go there.
	if closed := firstClosed(filepath.Dir(root)); closed != "" {
		if err := errors.Join(cover(closed), os.MkdirAll(root, 0o755)); err != nil {
			return err
		}
	}
	return move(mounts[0], root)
}

// firstClosed returns the topmost folder of a path that we may not enter, if there is one.
func firstClosed(folder string) (closed string) {
	for ; unix.Access(folder, unix.X_OK) != nil && folder != "/"; folder = filepath.Dir(folder) {
		closed = folder
	}
	return closed
}

func cover(folder string) error {
	if err := unix.Mount("tmpfs", folder, "tmpfs", 0, "mode=755"); err != nil {
		return fmt.Errorf("cover %s: %w", folder, err)
	}
	return nil
}

// attach makes a mount point of the right kind.
func attach(mount int, path string) error {
	var info unix.Stat_t
	err := unix.Fstat(mount, &info)
	switch {
	case err != nil:
	case info.Mode&unix.S_IFMT == unix.S_IFDIR:
		err = unix.Mkdir(path, 0o755)
	default:
		err = unix.Mknod(path, unix.S_IFREG, 0)
	}
	if err != nil {
		return fmt.Errorf("make the mount point %s: %w", path, err)
	}
	return move(mount, path)
}

func move(mount int, path string) error {
	if err := unix.MoveMount(mount, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return fmt.Errorf("attach a mount at %s: %w", path, err)
	}
	return nil
}
