package overlay

import (
	"fmt"
	"os"
	"slices"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// engineMount is the overlay that an engine has mounted.
type engineMount struct {
	*mountinfo.Info
	options
	// covers are its view and the mounts on top of that. Docker adds one if it finds no overlay after its own restart.
	covers []*mountinfo.Info
	// inside are the mounts on its files.
	inside []*mountinfo.Info
}

// find asks nothing of a view, whose process may have died.
func (r Root) find() (*engineMount, error) {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, err
	}
	top, isMountPoint, err := mountOf(r.Path, mounts)
	if err != nil {
		return nil, err
	}
	if !isMountPoint {
		return nil, ErrNotOverlay
	}
	var stack []*mountinfo.Info
	for m := top; m != nil && m.Mountpoint == top.Mountpoint && !slices.Contains(stack, m); m = byID(mounts, m.Parent) {
		stack = append(stack, m)
	}
	depth := 1 + slices.IndexFunc(stack, func(m *mountinfo.Info) bool { return m.FSType == viewType })
	if depth == len(stack) || stack[depth].FSType != "overlay" || stack[depth].Root != "/" {
		return nil, ErrNotOverlay
	}
	engine := &engineMount{Info: stack[depth], covers: stack[:depth]}
	engine.options = parseOptions(engine.Info)
	engine.inside = slices.DeleteFunc(mounts, func(m *mountinfo.Info) bool {
		return m.Parent != engine.ID || m.Mountpoint == engine.Mountpoint
	})
	return engine, nil
}

// mountOf returns the mount that a path is on.
func mountOf(path string, mounts []*mountinfo.Info) (_ *mountinfo.Info, isMountPoint bool, err error) {
	var status unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_MNT_ID, &status); err != nil {
		return nil, false, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	mount := byID(mounts, int(status.Mnt_id))
	if mount == nil {
		return nil, false, fmt.Errorf("the mount of %s is not listed", path)
	}
	return mount, status.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, nil
}

func byID(mounts []*mountinfo.Info, id int) *mountinfo.Info {
	for _, mount := range mounts {
		if mount.ID == id {
			return mount
		}
	}
	return nil
}
