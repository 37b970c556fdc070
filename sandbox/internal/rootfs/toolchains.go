package rootfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Toolchains makes a root for each toolchain that a changing config names.
// The earlier ones stay mounted, since runs that are under way still use them.
type Toolchains struct {
	dir   string
	roots map[string]Root
}

// NewToolchains takes an empty folder. Unmounting that takes every root.
func NewToolchains(dir string) (*Toolchains, error) {
	return &Toolchains{dir: dir, roots: map[string]Root{}}, mountWorkspace(dir)
}

// Root returns one of a system's programs and libraries, without the files in private. It is not for concurrent use.
func (t *Toolchains) Root(system string, private []string) (Root, error) {
	resolved, err := filepath.EvalSymlinks(system)
	if err == nil {
		_, err = os.Stat(filepath.Join(resolved, "usr"))
	}
	if err != nil {
		return Root{}, fmt.Errorf("the toolchain %s is no root filesystem: %w", system, err)
	}
	hidden := ShownOf(resolved, private)
	key := fmt.Sprintf("%q %q", resolved, hidden)
	if root, isMade := t.roots[key]; isMade {
		return root, nil
	}
	dir := filepath.Join(t.dir, fmt.Sprint(len(t.roots)))
	if err := errors.Join(makeFolder(dir, 0o711), mountWorkspace(dir)); err != nil {
		return Root{}, err
	}
	root, err := makeToolchain(dir, resolved, hidden)
	if err != nil {
		return Root{}, errors.Join(err, unix.Unmount(dir, unix.MNT_DETACH))
	}
	t.roots[key] = root
	return root, nil
}

// ShownOf returns the names in a system of those paths that its root would show, in order.
func ShownOf(system string, paths []string) (names []string) {
	for _, path := range paths {
		path, err := filepath.EvalSymlinks(path)
		name, _ := filepath.Rel(system, path) // one that is outside begins with "..", or is empty
		if top, _, _ := strings.Cut(name, "/"); err == nil && slices.Contains(ProgramFolders, top) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
