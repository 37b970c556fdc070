package idmap

import (
	"bytes"
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/linux"
	"hardened/policy"
	"hardened/runtime/internal/idrange"
	"slices"
	"strings"

	"github.com/moby/sys/user"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

const maxAccountsSize = 1 << 20

var whyUnmapped = fmt.Sprintf("its private user namespace has only the ids below %d, and up to %d larger ones "+
	"that were known when it was made", idrange.Ordinary, idrange.Spares)

// wantedIDs lists those that a container is likely to use, beginning with the ones that it cannot start without.
func wantedIDs(plan *policy.Plan) []uint32 {
	ids := neededIDs(plan.Spec)
	for _, volume := range plan.Volumes {
		ids = append(ids, ownersOf(plan.Spec, volume)...)
	}
	return append(ids, accountIDs(plan.Spec.Root.Path)...)
}

// neededIDs are those of the first process, and the owners that a tmpfs or a devpts is given.
func neededIDs(spec *specs.Spec) []uint32 {
	ids := idsOf(spec.Process.User)
	for _, mount := range spec.Mounts {
		for _, option := range mount.Options {
			name, value, _ := strings.Cut(option, "=")
			if name != "uid" && name != "gid" {
				continue
			}
			var id uint32
			if _, err := fmt.Sscan(value, &id); err == nil {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func idsOf(u specs.User) []uint32 { return slices.Concat([]uint32{u.UID, u.GID}, u.AdditionalGids) }

// ownersOf looks no deeper than the volume itself, so that a start does not depend on its size.
func ownersOf(spec *specs.Spec, volume string) (ids []uint32) {
	for _, mount := range spec.Mounts {
		var info unix.Stat_t
		if mount.Destination == volume && unix.Stat(mount.Source, &info) == nil {
			ids = append(ids, info.Uid, info.Gid)
		}
	}
	return ids
}

// accountIDs are those of an image's users and groups. An image need not have any.
func accountIDs(root string) (ids []uint32) {
	users, _ := user.ParsePasswd(bytes.NewReader(readInImage(root, "/etc/passwd")))
	for _, u := range users {
		ids = append(ids, uint32(u.Uid), uint32(u.Gid))
	}
	groups, _ := user.ParseGroup(bytes.NewReader(readInImage(root, "/etc/group")))
	for _, g := range groups {
		ids = append(ids, uint32(g.Gid))
	}
	return ids
}

// readInImage follows no link out of the image, and opens no device.
func readInImage(root, path string) []byte {
	folder, err := unix.Open(root, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(folder)
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_XDEV}
	handle, err := unix.Openat2(folder, path, how)
	if err != nil {
		return nil
	}
	defer unix.Close(handle)
	var info unix.Stat_t
	if unix.Fstat(handle, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil
	}
	content, _ := linux.ReadRegular(fmt.Sprint("/proc/self/fd/", handle), maxAccountsSize)
	return content
}

// CheckExec refuses a further process that could not take its ids, in a container with private users.
func CheckExec(profile *policy.Profile, config configs.Config, process *specs.Process) error {
	var m mappings
	for _, line := range config.UIDMappings {
		m = append(m, user.IDMap{ID: line.ContainerID, ParentID: line.HostID, Count: line.Size})
	}
	return m.check(profile, idsOf(process.User))
}

func (m mappings) check(profile *policy.Profile, ids []uint32) error {
	if id, isLacking := m.firstLacking(ids); isLacking {
		return policy.Refuse(codes.PrivateUsers, fmt.Sprint("the user or group ", id), whyUnmapped, fixFor(profile, id))
	}
	return nil
}

// noteStrangers records each volume whose owner the namespace lacks. The container may only need to read it.
func (u *Users) noteStrangers() {
	for _, volume := range u.Plan.Volumes {
		if id, isLacking := u.namespace.mappings.firstLacking(ownersOf(u.Plan.Spec, volume)); isLacking {
			u.Plan.Changes = append(u.Plan.Changes, policy.Change{
				What:      fmt.Sprintf("showed the owner %d of the volume at %s as nobody", id, volume),
				Reason:    whyUnmapped + "; " + fixFor(u.Plan.Profile, id).String(),
				Field:     "mounts",
				Shortfall: true,
			})
		}
	}
}

func fixFor(profile *policy.Profile, id uint32) *policy.Fix {
	return profile.FixFor(policy.Attempt{Code: codes.PrivateUsers, Subject: fmt.Sprint(id)})
}
