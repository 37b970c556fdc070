// Package overlay id-maps a container's root on a kernel that can map an overlay's layers, but not the overlay.
//
// It mounts a second overlay on the engine's folders, each of them id-mapped. So the upper folder has the owners that
// the container sees, which is what the engine expects when it commits or restarts the container.
//
// Each overlay caches its own entries, so the engine's would miss the container's changes and hide its own from the
// container. While the container lives, the engine's mount is therefore covered by a view: a FUSE mount that passes
// each call on to the second overlay (hooks/internal/view). The container itself never uses FUSE.
package overlay

import (
	"errors"
	"hardened/internal/linux"
	"hardened/internal/undo"
	"hardened/runtime/internal/mountns"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrNotOverlay is for a root that is not an overlay's mount point.
var ErrNotOverlay = errors.New("it is not the mount point of an overlay")

// Root is the root of one container.
type Root struct {
	// Path is where the engine has mounted it.
	Path string
	// Owner is a path that exists for as long as the container does, such as its state folder.
	Owner string
}

// View is what it takes to cover the engine's mount.
type View struct {
	// Program is the monitor's.
	Program string
	// UIDs and GIDs are the mappings of the layers.
	UIDs, GIDs []syscall.SysProcIDMap
}

// Remount returns a detached mount of a second overlay, whose layers are id-mapped by a user namespace.
// The view may be nil if the engine does not use its mount while the container lives.
func (r Root) Remount(users *os.File, view *View) (_ *os.File, err error) {
	engine, err := r.find()
	if err != nil {
		return nil, err
	}
	var rollback undo.Stack
	defer rollback.RunIfFailed(&err)
	if engine.upper == "" {
		view = nil // nothing can change
	} else {
		if err := engine.claim(r.Owner); err != nil {
			return nil, err
		}
		rollback.Push(func() { _ = r.Restore() })
	}
	// A container that is gone may have left its view.
	if err := engine.uncover(); err != nil {
		return nil, err
	}
	var forContainer, forView *os.File
	err = linux.InNewMounts(func() (err error) {
		if err := engine.mountMapped(users); err != nil {
			return err
		}
		if forContainer, err = mountns.Copy(unix.AT_FDCWD, merged, 0); err != nil {
			return err
		}
		rollback.PushClose(forContainer)
		if view != nil {
			// The view is not under the container's rules for devices.
			noDevices := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NODEV}
			forView, err = mountns.ChangedCopy(unix.AT_FDCWD, merged, 0, noDevices)
		}
		return err
	})
	if err == nil && view != nil {
		defer forView.Close()
		err = view.cover(engine.Mountpoint, forView)
	}
	if err != nil {
		return nil, err
	}
	return forContainer, nil
}

// Restore undoes what Remount did on the host, even if that was killed halfway. It leaves alone a root that was not
// remounted, or was for another owner.
func (r Root) Restore() error {
	engine, err := r.find()
	if errors.Is(err, ErrNotOverlay) || errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil || engine.owner() != r.Owner {
		return err
	}
	if err := engine.uncover(); err != nil {
		return err
	}
	return errors.Join(dropCache(engine.Mountpoint), engine.release())
}

// dropCache reconfigures a filesystem with no change, at which the kernel forgets the entries that are not in use.
func dropCache(path string) error {
	filesystem, err := unix.Fspick(unix.AT_FDCWD, path, unix.FSPICK_CLOEXEC)
	if err == nil {
		defer unix.Close(filesystem)
		err = unix.FsconfigReconfigure(filesystem)
	}
	if err != nil {
		return &os.PathError{Op: "refresh", Path: path, Err: err}
	}
	return nil
}
