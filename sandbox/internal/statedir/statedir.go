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

// Root is beside the runtime's own state and not in it, since no container's root may be there.
const Root = layout.StateDir + "-sandbox"

// searchable lets a sandbox's user find its root, and list nothing.
const searchable = 0o711

// Dir is one service's folder.
type Dir struct {
	path string
	lock *os.File
}

// New makes one. The caller removes it.
func New() (*Dir, error) {
	if err := errors.Join(os.MkdirAll(Root, searchable), os.Chmod(Root, searchable)); err != nil {
		return nil, err
	}
	// A sweep must not find the folder before it is locked.
	all, err := linux.OpenLocked(Root, unix.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer all.Close()
	d := &Dir{path: filepath.Join(Root, rand.Text())}
	if err := os.Mkdir(d.path, searchable); err != nil {
		return nil, err
	}
	if d.lock, err = linux.OpenLocked(d.path, unix.LOCK_EX); err != nil {
		return nil, err
	}
	err = errors.Join(os.Chmod(d.path, searchable), os.Mkdir(d.Bundles(), 0o700), os.Mkdir(d.Mounts(), searchable))
	if err != nil {
		return nil, errors.Join(err, d.Remove())
	}
	return d, nil
}

// Containers is the runtime's state folder.
func (d *Dir) Containers() string { return filepath.Join(d.path, "containers") }

// Bundles has a folder for each sandbox, from before its container is made until after that is deleted.
func (d *Dir) Bundles() string { return filepath.Join(d.path, "bundles") }

// Mounts is where the root filesystem is put together.
func (d *Dir) Mounts() string { return filepath.Join(d.path, "mounts") }

// Remove deletes the folder with its containers and mounts. What it cannot delete stays for a later sweep.
func (d *Dir) Remove() error {
	defer d.lock.Close()
	bundles, err := os.ReadDir(d.Bundles())
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	containers := &runtime.Runtime{Root: d.Containers()}
	for _, bundle := range bundles {
		err = errors.Join(err, containers.Delete(bundle.Name(), true), removeCgroups(bundle.Name()))
	}
	if err != nil {
		return err
	}
	err = unix.Unmount(d.Mounts(), unix.MNT_DETACH)
	if err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("unmount %s: %w", d.Mounts(), err)
	}
	return os.RemoveAll(d.path)
}

// Sweep removes the folders of services that have died.
func Sweep() error {
	orphans, err := claimOrphans()
	for _, orphan := range orphans {
		err = errors.Join(err, orphan.Remove())
	}
	return err
}

func claimOrphans() (orphans []*Dir, err error) {
	all, err := linux.OpenLocked(Root, unix.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer all.Close()
	names, err := all.Readdirnames(0)
	for _, name := range names {
		path := filepath.Join(Root, name)
		if claim, err := linux.OpenLocked(path, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			orphans = append(orphans, &Dir{path, claim})
		}
	}
	return orphans, err
}
