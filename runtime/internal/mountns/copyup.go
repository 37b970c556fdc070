package mountns

import (
	"errors"
	"hardened/internal/linux"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"golang.org/x/sys/unix"
)

// copyUp fills the empty tmpfs on a folder with what that covers. libcontainer's own tmpcopyup fails
// on a file whose owner has no name in the container's user namespace. It changes the thread's identity.
func copyUp(folder string) error {
	parent, err := Open(path.Dir(folder))
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	name := path.Base(folder)
	mount, err := Copy(parent, name, unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		return err
	}
	defer mount.Close()
	tmpfs := int(mount.Fd())
	var filesystem unix.Statfs_t
	if err := unix.Fstatfs(tmpfs, &filesystem); err != nil || filesystem.Type != unix.TMPFS_MAGIC {
		return errors.New("another mount is in its place")
	}
	covered, err := uncover(parent, name)
	if err != nil {
		return err
	}
	defer covered.Close()
	if err := unix.MoveMount(tmpfs, "", parent, name, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return err
	}
	copied, err := enter(tmpfs)
	if err != nil {
		return err
	}
	defer copied.Close()
	if err := linux.ActAsOwner("."); err != nil {
		return err
	}
	return fs.WalkDir(covered.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return copyEntry(copied, covered, name)
	})
}

// uncover takes the mount off a folder, and opens what was below.
func uncover(parent int, name string) (*os.Root, error) {
	above, err := enter(parent)
	if err != nil {
		return nil, err
	}
	defer above.Close()
	if err := unix.Unmount(name, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW); err != nil {
		return nil, err
	}
	return above.OpenRoot(name)
}

// enter makes an open folder the working one, since another container could swap its path for a link.
func enter(folder int) (*os.Root, error) {
	if err := unix.Fchdir(folder); err != nil {
		return nil, err
	}
	return os.OpenRoot(".")
}

// copyEntry gives the container's root what has no owner there, if anyone may read it, and leaves it out if not.
// Linux 6.1 lets the copy keep such an owner, which hides as much.
func copyEntry(to, from *os.Root, name string) error {
	const othersMayRead = 0o004
	info, err := from.Lstat(name)
	switch {
	case err != nil, name == ".":
	case info.IsDir():
		err = to.Mkdir(name, 0o700)
	case info.Mode().IsRegular():
		err = copyFile(to, from, name)
	case info.Mode().Type() == fs.ModeSymlink:
		target, readErr := from.Readlink(name)
		err = errors.Join(readErr, to.Symlink(target, name))
	default:
		return nil
	}
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	isHidden := to.Lchown(name, int(owner.Uid), int(owner.Gid)) != nil && info.Mode()&othersMayRead == 0
	switch {
	case isHidden && info.IsDir():
		return fs.SkipDir
	case isHidden:
		return to.Remove(name)
	case info.Mode().Type() == fs.ModeSymlink:
		return nil
	}
	return chmod(to, name, info.Mode())
}

// chmod replaces [os.Root.Chmod], which before Linux 6.6 needs /proc/self. A container's /proc does not show us.
func chmod(folder *os.Root, name string, mode fs.FileMode) error {
	file, err := folder.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Chmod(mode)
}

func copyFile(to, from *os.Root, name string) error {
	source, err := from.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
