package mountns

import (
	"fmt"
	"os"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// MountOf returns the mount that a path is on. It asks nothing of a remote or FUSE filesystem.
func MountOf(path string, mounts []*mountinfo.Info) (_ *mountinfo.Info, isMountPoint bool, err error) {
	var status unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_MNT_ID, &status); err != nil {
		return nil, false, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	mount := ByID(mounts, int(status.Mnt_id))
	if mount == nil {
		return nil, false, fmt.Errorf("the mount of %s is not listed", path)
	}
	return mount, status.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, nil
}

// ByID returns nil if no mount has the id.
func ByID(mounts []*mountinfo.Info, id int) *mountinfo.Info {
	for _, mount := range mounts {
		if mount.ID == id {
			return mount
		}
	}
	return nil
}
