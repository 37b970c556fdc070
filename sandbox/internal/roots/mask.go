package roots

import (
	"errors"
	"fmt"
	"hardened/sandbox/internal/rootfs"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A mask is the layer just above a system's /usr. "/" cannot be a layer, since it has the upper folder in it, and
// /usr as a layer puts bin, lib and the rest at the top. So the mask has a whiteout for each of them there, and a
// folder in its own usr that redirects to it, which is how an overlay records a rename. Further whiteouts hide what is
// private, since a sandbox's root could read it.
type mask struct {
	dir string
	// usr shows what the overlay will: not the mounts below /usr, but what they cover.
	usr string
	// wanted has each name that the mask needs.
	wanted map[string]bool
}

// updateMask changes a mask in place, and removes a whiteout only when it has added the new ones.
func updateMask(dir, usr string, hidden []string) error {
	fd, err := unix.OpenTree(unix.AT_FDCWD, usr, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return &fs.PathError{Op: "open_tree", Path: usr, Err: err}
	}
	defer unix.Close(fd)
	m := mask{dir: dir, usr: fmt.Sprintf("/proc/self/fd/%d/", fd), wanted: map[string]bool{".": true}}
	err = m.showFolder(".")
	if err == nil {
		err = m.search(".", hidden)
	}
	if err == nil {
		err = m.removeUnwanted()
	}
	if err != nil {
		return fmt.Errorf("hide what is private in %s: %w", usr, err)
	}
	return nil
}

// search goes through a folder of /usr. A package manager may be at work there.
func (m *mask) search(folder string, hidden []string) error {
	opened, err := os.OpenFile(m.usr+folder, unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	entries, err := opened.Readdir(0)
	opened.Close()
	for _, entry := range entries {
		if err := m.visit(filepath.Join(folder, entry.Name()), entry, hidden); err != nil {
			return err
		}
	}
	return err
}

func (m *mask) visit(name string, info fs.FileInfo, hidden []string) (err error) {
	isTop := !strings.Contains(name, "/")
	if isTop && name != "usr" {
		if err := m.whiteout(name); err != nil {
			return err
		}
	}
	switch {
	case !isPublic(info.Mode()) || slices.Contains(hidden, "usr/"+name):
		if err = m.showFolder(filepath.Dir(name)); err == nil && !isTop {
			err = m.whiteout("usr/" + name)
		}
	case info.IsDir():
		if err = m.search(name, hidden); err == nil && isTop {
			err = m.showFolder(name)
		}
	case isTop: // only a folder can redirect
		m.wanted["usr/"+name] = true
		path := filepath.Join(m.dir, "usr", name)
		err = errors.Join(Remove(path), rootfs.CopyPublic(path, m.usr+name))
	}
	return unlessGone(err)
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return nil
	}
	return err
}

// showFolder gives the mask a folder of /usr, and those above it, with their owners and modes.
func (m *mask) showFolder(name string) error {
	own := filepath.Join("usr", name)
	if m.wanted[own] {
		return nil
	}
	if name != "." {
		if err := m.showFolder(filepath.Dir(name)); err != nil {
			return err
		}
	}
	info, err := os.Lstat(m.usr + name)
	if err != nil {
		return err
	}
	m.wanted[own] = true
	path := filepath.Join(m.dir, own)
	if old, err := os.Lstat(path); err != nil || !old.IsDir() {
		if err := errors.Join(Remove(path), os.Mkdir(path, 0o700)); err != nil {
			return err
		}
	}
	if name == "." {
		err = unix.Setxattr(path, "trusted.overlay.opaque", []byte("y"), 0)
	} else if !strings.Contains(name, "/") {
		err = unix.Setxattr(path, "trusted.overlay.redirect", []byte("/"+name), 0)
	}
	owner := info.Sys().(*syscall.Stat_t)
	return errors.Join(err, os.Lchown(path, int(owner.Uid), int(owner.Gid)), os.Chmod(path, info.Mode()))
}

// whiteout takes the place of what was there in one step.
func (m *mask) whiteout(name string) error {
	m.wanted[name] = true
	path := filepath.Join(m.dir, name)
	old, err := os.Lstat(path)
	if err != nil {
		return unix.Mknod(path, unix.S_IFCHR, 0)
	}
	if old.Mode()&fs.ModeCharDevice != 0 {
		return nil
	}
	spare := filepath.Join(filepath.Dir(m.dir), "spare")
	if err := errors.Join(Remove(spare), unix.Mknod(spare, unix.S_IFCHR, 0)); err != nil {
		return err
	}
	return errors.Join(unix.Renameat2(unix.AT_FDCWD, spare, unix.AT_FDCWD, path, unix.RENAME_EXCHANGE), Remove(spare))
}

func (m *mask) removeUnwanted() error {
	return fs.WalkDir(os.DirFS(m.dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || m.wanted[name] {
			return unlessGone(err)
		}
		return Remove(filepath.Join(m.dir, name))
	})
}
