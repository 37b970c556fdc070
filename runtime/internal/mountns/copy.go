package mountns

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// A copy of a mount is attached nowhere, and so has nothing above it. Its path is relative to an open folder.

// Copy returns a copy of a mount. The flags are further ones for open_tree(2).
func Copy(dir int, path string, flags uint) (*os.File, error) {
	fd, err := unix.OpenTree(dir, path, flags|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return nil, &os.PathError{Op: "copy the mount", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// New returns a new filesystem of the kernel's, such as a tmpfs, that is attached nowhere too.
func New(kind string) (*os.File, error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return nil, &os.PathError{Op: "fsopen", Path: kind, Err: err}
	}
	defer unix.Close(context)
	if err := errors.Join(unix.FsconfigSetString(context, "source", kind), unix.FsconfigCreate(context)); err != nil {
		return nil, &os.PathError{Op: "fsconfig", Path: kind, Err: err}
	}
	fd, err := unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "fsmount", Path: kind, Err: err}
	}
	return os.NewFile(uintptr(fd), kind), nil
}

// WritableCopy returns a writable copy of a mount, without the mounts below it.
func WritableCopy(path string) (*os.File, error) {
	return ChangedCopy(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
}

// ReadOnlyCopy returns a read-only copy of a file, or of a folder with the mounts below it.
func ReadOnlyCopy(dir int, path string) (*os.File, error) {
	change := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}
	return ChangedCopy(dir, path, unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, change)
}

// ChangedCopy is Copy with a change to each mount of the copy.
func ChangedCopy(dir int, path string, flags uint, change unix.MountAttr) (*os.File, error) {
	copied, err := Copy(dir, path, flags)
	if err != nil {
		return nil, err
	}
	if err := unix.MountSetattr(int(copied.Fd()), "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &change); err != nil {
		return nil, errors.Join(&os.PathError{Op: "change the mount", Path: path, Err: err}, copied.Close())
	}
	return copied, nil
}
