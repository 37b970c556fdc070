// Package statedir gives each service a folder of its own, which it keeps locked. So the folder
// of one that was killed can be told from a live one's, and cleared away.
package statedir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/linux"
	"hardened/runtime"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Dir is beside the runtime's own state and not in it, since no container's root may be there.
const Dir = layout.StateDir + "-sandbox"

// searchable lets a sandbox's user find its root, and list nothing.
const searchable = 0o711

// Home is one service's folder.
type Home struct {
	path string
	lock *os.File
}

// New makes one. The caller removes it.
func New() (*Home, error) {
	if err := errors.Join(os.MkdirAll(Dir, searchable), os.Chmod(Dir, searchable)); err != nil {
		return nil, err
	}
	// A sweep must not find the folder before it is locked.
	all, err := linux.OpenLocked(Dir, unix.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer all.Close()
	h := &Home{path: filepath.Join(Dir, rand.Text())}
	if err := os.Mkdir(h.path, searchable); err != nil {
		return nil, err
	}
	if h.lock, err = linux.OpenLocked(h.path, unix.LOCK_EX); err != nil {
		return nil, err
	}
	if err := errors.Join(os.Chmod(h.path, searchable), os.Mkdir(h.Bundles(), 0o700), os.Mkdir(h.Mounts(), searchable)); err != nil {
		return nil, errors.Join(err, h.Remove())
	}
	return h, nil
}

// Containers is the runtime's state folder.
func (h *Home) Containers() string { return filepath.Join(h.path, "containers") }

// Bundles has a folder for each sandbox, from before its container is made until after that is deleted.
func (h *Home) Bundles() string { return filepath.Join(h.path, "bundles") }

// Mounts is where the root filesystem is put together.
func (h *Home) Mounts() string { return filepath.Join(h.path, "mounts") }

// Remove deletes the folder with its containers and mounts. What it cannot delete stays for a later sweep.
func (h *Home) Remove() error {
	defer h.lock.Close()
	bundles, err := os.ReadDir(h.Bundles())
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	containers := &runtime.Runtime{Root: h.Containers()}
	for _, bundle := range bundles {
		err = errors.Join(err, containers.Delete(bundle.Name(), true), removeCgroups(bundle.Name()))
	}
	if err != nil {
		return err
	}
	if err := unix.Unmount(h.Mounts(), unix.MNT_DETACH); err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("unmount %s: %w", h.Mounts(), err)
	}
	return os.RemoveAll(h.path)
}

// Sweep removes the homes of services that have died.
func Sweep() error {
	orphans, err := claimOrphans()
	for _, orphan := range orphans {
		err = errors.Join(err, orphan.Remove())
	}
	return err
}

func claimOrphans() (orphans []*Home, err error) {
	all, err := linux.OpenLocked(Dir, unix.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer all.Close()
	names, err := all.Readdirnames(0)
	for _, name := range names {
		path := filepath.Join(Dir, name)
		if claim, err := linux.OpenLocked(path, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			orphans = append(orphans, &Home{path, claim})
		}
	}
	return orphans, err
}
