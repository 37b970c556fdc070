package host

import (
	"errors"
	"hardened/internal/paths"
	"hardened/policy"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// view looks from the host at the files that a request's container will have: its image's, and its volumes'.
type view struct{ *specs.Spec }

// mountOf returns the mount that has a path. Its source is empty if it has no files yet.
func (v view) mountOf(name string) (source, destination string) {
	for _, mount := range slices.Backward(v.Mounts) {
		destination = path.Join("/", mount.Destination)
		switch {
		case !paths.IsAtOrBelow(name, destination):
		case policy.IsBind(mount):
			return mount.Source, destination
		default:
			return "", destination
		}
	}
	return v.Root.Path, "/"
}

// resolve follows links within one mount. Both paths are empty if that fails.
func (v view) resolve(name string) (inside, onHost string) {
	source, destination := v.mountOf(name)
	onHost, err := securejoin.SecureJoin(source, strings.TrimPrefix(name, destination))
	if source == "" || err != nil {
		return "", ""
	}
	return path.Join(destination, strings.TrimPrefix(onHost, path.Clean(source))), onHost
}

// glob may follow a link out of its mount, so it only proposes names.
func (v view) glob(pattern string) []string {
	source, destination := v.mountOf(pattern)
	if !strings.Contains(pattern, "*") || source == "" {
		return []string{pattern}
	}
	matches, _ := fs.Glob(os.DirFS(source), strings.TrimPrefix(strings.TrimPrefix(pattern, destination), "/"))
	for i, match := range matches {
		matches[i] = path.Join(destination, match)
	}
	return matches
}

func (v view) hasAny(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(v.glob(pattern), func(name string) bool {
			_, onHost := v.resolve(name)
			return unix.Access(onHost, unix.F_OK) == nil
		})
	})
}

// folders returns those that match, and one that will be made for a file that is mounted in it.
func (v view) folders(pattern string) (folders []string) {
	for _, match := range v.glob(pattern) {
		inside, onHost := v.resolve(match)
		if info, err := os.Stat(onHost); err == nil && info.IsDir() || v.hasMountIn(inside) {
			folders = append(folders, inside)
		}
	}
	return folders
}

func (v view) hasMountIn(folder string) bool {
	isIn := func(m specs.Mount) bool { return path.Dir(path.Join("/", m.Destination)) == folder }
	return slices.ContainsFunc(v.Mounts, isIn)
}

func (v view) isEmpty(folder string) bool {
	_, onHost := v.resolve(folder)
	opened, err := os.OpenFile(onHost, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return !v.hasMountIn(folder)
	}
	defer opened.Close()
	names, _ := opened.Readdirnames(1)
	return len(names) == 0 && !v.hasMountIn(folder)
}

// findOrMake returns a folder if it exists, or if libcontainer could make it as a mount point in the image.
func (v view) findOrMake(folder string) []string {
	if found := v.folders(folder); len(found) > 0 {
		return found
	}
	inside, onHost := v.resolve(folder)
	if _, destination := v.mountOf(inside); inside == "" || destination != "/" {
		return nil
	}
	var above unix.Stat_t
	err := unix.Stat(onHost, &above)
	for errors.Is(err, unix.ENOENT) {
		onHost = path.Dir(onHost)
		err = unix.Stat(onHost, &above)
	}
	isOwned := isMapped(above.Uid, v.Linux.UIDMappings) && isMapped(above.Gid, v.Linux.GIDMappings)
	if err != nil || above.Mode&unix.S_IFMT != unix.S_IFDIR || !isOwned || unix.Access(onHost, unix.W_OK) != nil {
		return nil
	}
	return []string{inside}
}

func isMapped(id uint32, mappings []specs.LinuxIDMapping) bool {
	has := func(m specs.LinuxIDMapping) bool { return id >= m.HostID && id-m.HostID < m.Size }
	return len(mappings) == 0 || slices.ContainsFunc(mappings, has)
}
