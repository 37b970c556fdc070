package host

import (
	"fmt"
	"hardened/policy"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// kernelFilesystems give control of the host, not only its data.
var kernelFilesystems = map[int64]string{
	unix.PROC_SUPER_MAGIC: "proc", unix.SYSFS_MAGIC: "sysfs", unix.CGROUP_SUPER_MAGIC: "cgroup", unix.CGROUP2_SUPER_MAGIC: "cgroup2",
	unix.BPF_FS_MAGIC: "bpf", unix.DEBUGFS_MAGIC: "debugfs", unix.TRACEFS_MAGIC: "tracefs", unix.SECURITYFS_MAGIC: "securityfs",
	unix.BINFMTFS_MAGIC: "binfmt_misc", unix.EFIVARFS_MAGIC: "efivarfs", unix.SELINUX_MAGIC: "selinuxfs", unix.NSFS_MAGIC: "nsfs",
	unix.PSTOREFS_MAGIC: "pstore", 0x62656570: "configfs",
}

// Survey is what was found at the host paths that a request names.
type Survey struct {
	found    map[string]fileInfo // by resolved path; the zero value if there is nothing
	resolved map[string]string
	mounts   []*mountinfo.Info // read at the first need
}

// SurveyPaths fills in the request's Paths and EngineSockets. It compares inodes, so
// that a link, or a bind mount on the host, does not disguise what a path leads to.
func SurveyPaths(request *policy.Request) (*Survey, error) {
	s := &Survey{found: map[string]fileInfo{}, resolved: map[string]string{"/": "/"}}
	request.Paths = map[string]policy.HostPath{}
	reaches := map[string][]fileID{} // each source, and the mounts below it
	add := func(source string, withMountsBelow bool) error {
		path, ids, err := s.inspect(source, withMountsBelow)
		request.Paths[source], reaches[source] = path, ids
		return err
	}
	// Reading the mount table is slow on a busy node. What is mounted in a root was put there by the engine.
	if err := add(request.Spec.Root.Path, false); err != nil {
		return nil, fmt.Errorf("invalid rootfs: %w", err)
	}
	for _, mount := range request.Spec.Mounts {
		if policy.IsBind(mount) {
			if err := add(mount.Source, true); err != nil {
				return nil, fmt.Errorf("error mounting %q to rootfs at %q: %w", mount.Source, mount.Destination, err)
			}
		}
	}
	if s.mounts != nil { // only a folder can hold a socket unseen
		request.EngineSockets = listeningEngines()
	}

	for _, landmark := range request.Landmarks() {
		place, exists := s.resolve(landmark)
		leadingThere := s.ancestry(place)
		for source, path := range request.Paths {
			if slices.ContainsFunc(reaches[source], func(id fileID) bool { return slices.Contains(leadingThere, id) }) {
				path.Holds = append(path.Holds, landmark)
			}
			if exists && slices.Contains(s.ancestry(path.Resolved), s.lookup(place).id) {
				path.Inside = append(path.Inside, landmark)
			}
			request.Paths[source] = path
		}
	}
	return s, nil
}

func (s *Survey) inspect(source string, withMountsBelow bool) (policy.HostPath, []fileID, error) {
	resolved, err := filepath.EvalSymlinks(source)
	if err != nil {
		return policy.HostPath{}, nil, err
	}
	var filesystem unix.Statfs_t
	if err := unix.Statfs(resolved, &filesystem); err != nil {
		return policy.HostPath{}, nil, &os.PathError{Op: "statfs", Path: resolved, Err: err}
	}
	info := s.lookup(resolved)
	path := policy.HostPath{Resolved: resolved, IsSocket: info.kind == unix.S_IFSOCK, KernelFS: kernelFilesystems[filesystem.Type]}
	ids := []fileID{info.id}
	if info.kind != unix.S_IFDIR || !withMountsBelow {
		return path, ids, nil
	}
	if s.mounts == nil {
		if s.mounts, err = mountinfo.GetMounts(nil); err != nil {
			return policy.HostPath{}, nil, err
		}
	}
	for _, mount := range s.mounts {
		if !strings.HasPrefix(mount.Mountpoint, resolved+"/") {
			continue
		}
		ids = append(ids, s.lookup(mount.Mountpoint).id)
		for _, name := range kernelFilesystems {
			if name == mount.FSType && path.KernelFS == "" {
				path.KernelFS = name
			}
		}
	}
	return path, ids, nil
}

func (s *Survey) lookup(resolved string) fileInfo {
	info, known := s.found[resolved]
	if !known {
		info, _ = stat(unix.AT_FDCWD, resolved)
		s.found[resolved] = info
	}
	return info
}

// ancestry identifies a path and each folder above it, as far as they exist.
func (s *Survey) ancestry(resolved string) []fileID {
	var ids []fileID
	for step := resolved; ; step = filepath.Dir(step) {
		if info := s.lookup(step); info.kind != 0 {
			ids = append(ids, info.id)
		}
		if step == "/" {
			return ids
		}
	}
}

// resolve follows the links in as much of an absolute path as exists.
// What is not there yet matters too: a container could create it, or wait for it.
func (s *Survey) resolve(path string) (resolved string, exists bool) {
	if resolved, known := s.resolved[path]; known {
		return resolved, s.lookup(resolved).kind != 0
	}
	parent, parentExists := s.resolve(filepath.Dir(path))
	resolved = filepath.Join(parent, filepath.Base(path))
	if !parentExists {
		s.found[resolved] = fileInfo{}
	} else if _, err := os.Readlink(resolved); err == nil {
		if target, err := filepath.EvalSymlinks(resolved); err == nil {
			resolved = target
		}
	}
	s.resolved[path] = resolved
	return s.resolve(path)
}

// listeningEngines finds engines' sockets that are not in their usual places.
func listeningEngines() []string {
	table, _ := os.ReadFile("/proc/net/unix")
	var sockets []string
	for line := range strings.Lines(string(table)) {
		if _, rest, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok && policy.IsEngineSocket(rest) && !slices.Contains(sockets, "/"+rest) {
			sockets = append(sockets, "/"+rest)
		}
	}
	return sockets
}
