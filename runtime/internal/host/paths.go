package host

import (
	"errors"
	"fmt"
	"hardened/policy"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// kernelFilesystems give control of the host, not only its data.
var kernelFilesystems = map[int64]string{
	unix.PROC_SUPER_MAGIC: "proc", unix.SYSFS_MAGIC: "sysfs", unix.NSFS_MAGIC: "nsfs",
	unix.CGROUP_SUPER_MAGIC: "cgroup", unix.CGROUP2_SUPER_MAGIC: "cgroup2",
	unix.BPF_FS_MAGIC: "bpf", unix.DEBUGFS_MAGIC: "debugfs", unix.TRACEFS_MAGIC: "tracefs",
	unix.SECURITYFS_MAGIC: "securityfs", unix.SELINUX_MAGIC: "selinuxfs", unix.BINFMTFS_MAGIC: "binfmt_misc",
	unix.EFIVARFS_MAGIC: "efivarfs", unix.PSTOREFS_MAGIC: "pstore", 0x62656570: "configfs",
}

// Survey is what was found at the host paths that a request names.
type Survey struct {
	root     string
	found    map[string]fileInfo // by resolved path; the zero value if there is nothing
	resolved map[string]string
	names    map[string][]string // all that a source shows, by every name
	inRoot   map[string]string   // where the mounts' destinations lead, found at the first need
	mounts   mountTable          // read at the first need
}

// SurveyPaths fills in the request's Paths, EngineSockets and Credentials. It compares inodes, so
// that a link, or a bind mount on the host, does not disguise what a path leads to.
func SurveyPaths(request *policy.Request) (*Survey, error) {
	s := &Survey{found: map[string]fileInfo{}, resolved: map[string]string{"/": "/"}}
	request.Paths = map[string]policy.HostPath{}
	// A root is the engine's own work, and reading the mount table for it would slow every start.
	root, err := s.inspect(request.Spec.Root.Path)
	if err != nil {
		return nil, fmt.Errorf("invalid rootfs: %w", err)
	}
	request.Paths[request.Spec.Root.Path] = root
	s.root = root.Resolved
	s.names = map[string][]string{request.Spec.Root.Path: {root.Resolved}}
	hasFolders := false
	for i, mount := range request.Spec.Mounts {
		if !policy.IsBind(mount) {
			continue
		}
		if err := s.refuseSourceInMount(request.Spec.Mounts, i); err != nil {
			return nil, err
		}
		path, err := s.inspect(mount.Source)
		if err == nil {
			s.names[mount.Source], err = s.follow(&path)
		}
		if err != nil {
			return nil, fmt.Errorf("error mounting %q to rootfs at %q: %w", mount.Source, mount.Destination, err)
		}
		request.Paths[mount.Source] = path
		request.Credentials = append(request.Credentials, credentialsNear(s.names[mount.Source])...)
		if path.IsFolder { // only a folder can hold a socket unseen
			hasFolders = true
			request.EngineSockets = append(request.EngineSockets, s.enginesIn(path.Resolved)...)
		}
	}
	if hasFolders {
		request.EngineSockets = append(request.EngineSockets, listeningEngines()...)
	}
	request.Credentials = slices.Compact(slices.Sorted(slices.Values(request.Credentials)))
	holders, places := s.locate(request.Landmarks())
	for source, names := range s.names {
		request.Paths[source] = s.relate(request.Paths[source], names, holders, places)
	}
	return s, nil
}

func (s *Survey) inspect(source string) (policy.HostPath, error) {
	resolved, err := filepath.EvalSymlinks(source)
	if err != nil {
		return policy.HostPath{}, err
	}
	var filesystem unix.Statfs_t
	if err := unix.Statfs(resolved, &filesystem); err != nil {
		return policy.HostPath{}, &os.PathError{Op: "statfs", Path: resolved, Err: err}
	}
	kind := s.lookup(resolved).kind
	path := policy.HostPath{
		Resolved: resolved, KernelFS: kernelFilesystems[filesystem.Type],
		IsSocket: kind == unix.S_IFSOCK, IsFolder: kind == unix.S_IFDIR,
	}
	if kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		for _, device := range Devices([]string{resolved}) {
			path.Device = &device
		}
	}
	return path, nil
}

// follow returns every name of a path and of the mounts below it, and notes a kernel filesystem among those.
func (s *Survey) follow(path *policy.HostPath) (names []string, err error) {
	if s.mounts == nil {
		if s.mounts, err = mountinfo.GetMounts(nil); err != nil {
			return nil, err
		}
	}
	places := []string{path.Resolved}
	for _, mount := range s.mounts {
		if !strings.HasPrefix(mount.Mountpoint, path.Resolved+"/") {
			continue
		}
		places = append(places, mount.Mountpoint)
		if path.KernelFS == "" && slices.Contains(slices.Collect(maps.Values(kernelFilesystems)), mount.FSType) {
			path.KernelFS = mount.FSType
		}
	}
	for _, place := range places {
		info := s.lookup(place)
		names = append(names, place)
		for _, alias := range s.mounts.aliases(place, info.mount) {
			if s.lookup(alias).id == info.id { // else another mount covers it
				names = append(names, alias)
			}
		}
		for _, layer := range s.mounts.layers(place, info.mount) {
			resolved, _ := s.resolve(layer)
			names = append(names, resolved)
		}
	}
	return names, nil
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
	} else if _, err := os.Readlink(resolved); errors.Is(err, unix.ENOENT) {
		s.found[resolved] = fileInfo{}
	} else if err == nil {
		if target, err := filepath.EvalSymlinks(resolved); err == nil {
			resolved = target
		}
	}
	s.resolved[path] = resolved
	return s.resolve(path)
}

// InImage says where each path leads within a root filesystem.
func InImage(root string, paths []string) map[string]string {
	leads := map[string]string{}
	for _, path := range paths {
		if onHost, err := securejoin.SecureJoin(root, path); err == nil {
			leads[path] = filepath.Join("/", strings.TrimPrefix(onHost, filepath.Clean(root)))
		}
	}
	return leads
}
