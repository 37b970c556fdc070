package host

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// mountTable is the mounts of one namespace.
type mountTable []*mountinfo.Info

// origin says where a file lies in its own filesystem, however that is mounted.
type origin struct {
	major, minor int
	path         string
}

// originOf takes a path with no link in it, and the id of the mount that it is on.
func (t mountTable) originOf(path string, mountID int) (origin, *mountinfo.Info) {
	i := slices.IndexFunc(t, func(m *mountinfo.Info) bool { return m.ID == mountID })
	if i < 0 {
		return origin{}, nil
	}
	return origin{t[i].Major, t[i].Minor, filepath.Join(t[i].Root, strings.TrimPrefix(path, t[i].Mountpoint))}, t[i]
}

// aliases returns where a file appears through the mounts that show more of its filesystem than its own does.
func (t mountTable) aliases(path string, mountID int) []string {
	from, own := t.originOf(path, mountID)
	if own == nil {
		return nil
	}
	var names []string
	for _, m := range t {
		if m.Major == from.major && m.Minor == from.minor && m != own &&
			strings.HasPrefix(from.path, strings.TrimSuffix(m.Root, "/")+"/") {
			names = append(names, filepath.Join(m.Mountpoint, strings.TrimPrefix(from.path, m.Root)))
		}
	}
	return names
}

// layers returns what a file on an overlay is made of.
func (t mountTable) layers(path string, mountID int) []string {
	from, own := t.originOf(path, mountID)
	if own == nil || own.FSType != "overlay" {
		return nil
	}
	var names []string
	for option := range strings.SplitSeq(own.VFSOptions, ",") {
		key, folders, _ := strings.Cut(option, "=")
		for folder := range strings.SplitSeq(folders, ":") {
			if (strings.HasPrefix(key, "lowerdir") || key == "upperdir") && filepath.IsAbs(folder) {
				names = append(names, filepath.Join(folder, from.path))
			}
		}
	}
	return names
}

// count returns how many mounts show just that file or folder.
func (t mountTable) count(shown origin) (n int) {
	for _, m := range t {
		if (origin{m.Major, m.Minor, m.Root}) == shown {
			n++
		}
	}
	return n
}
