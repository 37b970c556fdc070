package host

import (
	"errors"
	"fmt"
	"hardened/internal/paths"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// MakeInHome makes those mount points that the image lacks in the first process's home, for that home's user.
// libcontainer would make them root's, and they stay in an image that is committed.
func MakeInHome(spec *specs.Spec, folders []string) error {
	image := *spec
	// Scratch begins as a copy of what the image has there, owners included.
	isCopy := func(m specs.Mount) bool { return slices.Contains(m.Options, "tmpcopyup") }
	image.Mounts = slices.DeleteFunc(slices.Clone(spec.Mounts), isCopy)
	files := view{&image}
	home := files.home()
	if home == "" {
		return nil
	}
	home, _ = files.resolve(home)
	for _, folder := range folders {
		_, mount := files.mountOf(path.Dir(folder))
		if mount != "/" || !paths.IsAtOrBelow(folder, home) {
			continue
		}
		if err := files.makeInHome(home, folder); err != nil {
			return fmt.Errorf("make the mount point %s: %w", folder, err)
		}
	}
	return nil
}

func (v view) makeInHome(home, folder string) error {
	root, err := os.OpenRoot(v.Root.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	name := path.Join(".", home)
	info, err := root.Stat(name)
	if errors.Is(err, fs.ErrNotExist) { // it is only a mount point itself
		return nil
	}
	if err != nil {
		return err
	}
	uid, gid := v.userOf(info.Sys().(*syscall.Stat_t))
	for part := range strings.SplitSeq(strings.TrimPrefix(folder, home), "/") {
		name = path.Join(name, part)
		if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		err := root.Mkdir(name, 0o755)
		if err == nil {
			err = root.Lchown(name, int(uid), int(gid))
		}
		if err != nil && !errors.Is(err, fs.ErrExist) { // containers may share a root
			return err
		}
	}
	return nil
}

// userOf returns a home's owner, or the first process's user if the home is shared with it, as /tmp is.
// A process that starts as root is taken to step down to the owner.
func (v view) userOf(home *syscall.Stat_t) (uid, gid uint32) {
	user := v.Process.User
	gids := v.Linux.GIDMappings
	ownsHome := func(group uint32) bool { return hostID(group, gids) == home.Gid }
	isInGroup := ownsHome(user.GID) || slices.ContainsFunc(user.AdditionalGids, ownsHome)
	isShared := home.Mode&syscall.S_IWOTH != 0 || home.Mode&syscall.S_IWGRP != 0 && isInGroup
	if isShared && user.UID != 0 {
		return hostID(user.UID, v.Linux.UIDMappings), hostID(user.GID, gids)
	}
	return home.Uid, home.Gid
}

func hostID(id uint32, mappings []specs.LinuxIDMapping) uint32 {
	for _, m := range mappings {
		if id >= m.ContainerID && id-m.ContainerID < m.Size {
			return m.HostID + id - m.ContainerID
		}
	}
	return id
}
