package idmap

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/linux"
	"hardened/internal/paths"
	"hardened/policy"
	"hardened/runtime/internal/mountns"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/moby/sys/mountinfo"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// source makes a mount that is attached nowhere.
type source func() (*os.File, error)

// stagingPath is where init attaches the nth source, for libcontainer to bind.
func stagingPath(n int) string { return filepath.Join(layout.StagingDir, strconv.Itoa(n)) }

func (u *Users) stage(s source) (path string) {
	u.sources = append(u.sources, s)
	return stagingPath(len(u.sources) - 1)
}

// namespaceOf says whose privilege it takes to mount a filesystem.
var namespaceOf = map[string]specs.LinuxNamespaceType{"sysfs": specs.NetworkNamespace, "mqueue": specs.IPCNamespace}

func (u *Users) translateMounts(spec *specs.Spec) {
	spec.Mounts = slices.Clone(spec.Mounts)
	for i, mount := range spec.Mounts {
		namespace, isForeign := u.foreign[namespaceOf[mount.Type]]
		switch {
		case policy.IsBind(mount) && paths.IsAtOrBelow(mount.Source, spec.Root.Path): // mapped with the root
		case policy.IsBind(mount):
			spec.Mounts[i].Source = u.stage(func() (*os.File, error) { return u.mapBind(mount) })
		case isForeign:
			spec.Mounts[i].Source = u.stage(func() (*os.File, error) { return mountIn(namespace, mount.Type) })
			spec.Mounts[i].Options = append(slices.Clip(mount.Options), "bind")
		}
	}
}

// Mounts makes what init must [Attach]: the root, and then the source of each bind. The caller closes them.
func (u *Users) Mounts() (mounts []*os.File, err error) {
	if err := os.MkdirAll(layout.StagingDir, 0o700); err != nil {
		return nil, err
	}
	if u.files, err = openNamespace(-1); err != nil {
		return nil, fmt.Errorf("make a user namespace for the mounts: %w", err)
	}
	if err := u.files.setMappings(u.namespace.mappings.forFiles()); err != nil {
		return nil, err
	}
	for _, makeMount := range slices.Concat([]source{u.mapRoot}, u.sources) {
		mount, err := makeMount()
		if err != nil {
			return mounts, err
		}
		mounts = append(mounts, mount)
	}
	return mounts, nil
}

func (u *Users) mapBind(mount specs.Mount) (*os.File, error) {
	var flags uint
	if slices.Contains(mount.Options, "rbind") {
		flags = unix.AT_RECURSIVE
	}
	asksForMapping := slices.Contains(mount.Options, "idmap") || slices.Contains(mount.Options, "ridmap")
	if asksForMapping || mount.UIDMappings != nil { // libcontainer maps it
		return copyAs(mount.Source, flags, unix.MountAttr{})
	}
	if mount.Destination == layout.InsidePath { // the container's root must not own the node's program
		return copyAs(mount.Source, flags, unix.MountAttr{})
	}
	mapped, err := u.mappedCopy(mount.Source, flags)
	switch {
	case !errors.Is(err, errUnmappable):
		return mapped, err
	case slices.Contains(u.Plan.Volumes, mount.Destination):
		return nil, u.refuseFilesystem("the volume at "+mount.Destination, mount.Source)
	}
	// The container gets only what any stranger may do with it, which is all that it needs of such a mount.
	return copyAs(mount.Source, flags, unix.MountAttr{})
}

var errUnmappable = errors.New("the filesystem cannot be id-mapped")

func (u *Users) mappedCopy(path string, flags uint) (*os.File, error) {
	mapping := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(u.files.file.Fd())}
	mount, err := copyAs(path, flags, mapping)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM) { // the second is for one that is mapped already
		return nil, errUnmappable
	}
	return mount, err
}

// copyAs makes the copy a slave. It would be a peer of the host's mount, which would get all that is mounted in it.
func copyAs(path string, flags uint, change unix.MountAttr) (*os.File, error) {
	change.Propagation = unix.MS_SLAVE
	return mountns.ChangedCopy(unix.AT_FDCWD, path, flags, change)
}

// refuseFilesystem finds out which mount, at or below a path, is the one that cannot be mapped.
func (u *Users) refuseFilesystem(what, path string) error {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return err
	}
	culprit := path
	for _, mount := range mounts {
		if !paths.IsAtOrBelow(mount.Mountpoint, path) {
			continue
		}
		copied, err := u.mappedCopy(mount.Mountpoint, 0)
		_ = copied.Close()
		if errors.Is(err, errUnmappable) {
			culprit = mount.Mountpoint
			break
		}
	}
	found, _, err := mountns.MountOf(culprit, mounts)
	if err != nil {
		return err
	}
	why := fmt.Sprintf("%s is on %s, which this kernel cannot id-map there", culprit, found.FSType)
	const advice = "it is safer to move the files to ext4, XFS or Btrfs, or from Linux 6.3 to tmpfs"
	return u.Plan.Profile.RefusePrivateUsers(what, why, advice)
}

// mountIn makes a filesystem that shows a namespace, or with no path our own.
func mountIn(namespace, kind string) (mount *os.File, err error) {
	if namespace == "" {
		return mountns.New(kind)
	}
	file, err := os.Open(namespace)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = linux.InNamespaces(file, 0, func() (err error) {
		mount, err = mountns.New(kind)
		return err
	})
	return mount, err
}
