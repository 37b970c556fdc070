package privatehost

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/opencontainers/cgroups"
)

const cgroupRoot = "/sys/fs/cgroup"

func hierarchies() ([]*mountinfo.Info, error) {
	return mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) {
		return !strings.HasPrefix(m.FSType, "cgroup") || !strings.HasPrefix(m.Mountpoint, cgroupRoot), false
	})
}

// makeCgroups makes one cgroup in each hierarchy. On cgroup v1 they nest below ours, so that our limits
// still hold. On v2 a cgroup with processes cannot hand controllers down, so it goes at the top.
func makeCgroups(name string) ([]string, error) {
	if cgroups.IsCgroup2UnifiedMode() {
		delegateControllers(cgroupRoot)
		dir := filepath.Join(cgroupRoot, name)
		return []string{dir}, os.Mkdir(dir, 0o755)
	}
	mounts, mountsErr := hierarchies()
	own, ownErr := cgroups.ParseCgroupFile("/proc/self/cgroup")
	if err := errors.Join(mountsErr, ownErr); err != nil {
		return nil, err
	}
	var made []string
	for _, mount := range mounts {
		options := strings.Split(mount.VFSOptions, ",")
		parent := own[""]
		if i := slices.IndexFunc(options, func(o string) bool { return own[o] != "" }); i >= 0 {
			parent = own[options[i]]
		}
		parent = filepath.Join(mount.Mountpoint, strings.TrimPrefix(parent, mount.Root))
		dir := filepath.Join(parent, name)
		if err := os.Mkdir(dir, 0o755); err != nil {
			return made, err
		}
		made = append(made, dir)
		for _, file := range []string{"cpuset.cpus", "cpuset.mems"} { // an empty set admits no process
			if value, err := os.ReadFile(filepath.Join(parent, file)); err == nil {
				_ = os.WriteFile(filepath.Join(dir, file), value, 0)
			}
		}
	}
	return made, nil
}

func delegateControllers(dir string) {
	controllers, _ := os.ReadFile(filepath.Join(dir, "cgroup.controllers"))
	for name := range strings.FieldsSeq(string(controllers)) {
		_ = os.WriteFile(filepath.Join(dir, "cgroup.subtree_control"), []byte("+"+name), 0)
	}
}

func join(dir string) error { return os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("0"), 0) }

// below lists the cgroups at and below some folders, parents first.
func below(roots ...string) []string {
	var dirs []string
	for _, root := range roots {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
	}
	return dirs
}

// thaw lets paused containers die, which on cgroup v1 they cannot while frozen.
func thaw(roots ...string) {
	for _, dir := range below(roots...) {
		if file, err := os.OpenFile(filepath.Join(dir, "freezer.state"), os.O_WRONLY, 0); err == nil {
			_, _ = file.WriteString("THAWED")
			_ = file.Close()
		}
	}
}

func removeCgroups(roots []string) error {
	for range 100 {
		for _, dir := range slices.Backward(below(roots...)) {
			_ = os.Remove(dir)
		}
		if len(below(roots...)) == 0 {
			return nil
		}
		thaw(roots...)
		time.Sleep(100 * time.Millisecond)
	}
	return fmt.Errorf("cannot remove the cgroups %v", below(roots...))
}
