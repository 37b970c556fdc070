// Package rootfile reads the files that must be root's alone.
package rootfile

import (
	"fmt"
	"hardened/internal/node/configfiles"
	"hardened/policy"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ReadConfig reads a config file and its drop-ins, if only root can have written them.
// A config that is optional and absent is empty.
func ReadConfig(path string, optional bool) ([]policy.File, error) {
	return configfiles.Read(path, optional, requireTrusted)
}

func requireTrusted(path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	if target != path {
		err = requireRootsLink(path)
	}
	// Whoever can write to a folder on the way can put another file, or link, in its place.
	for _, start := range []string{target, filepath.Dir(path)} {
		for step := start; step != "/" && err == nil; step = filepath.Dir(step) {
			err = requireRootOnly(step, step != target)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: the config cannot be trusted: %w", path, err)
	}
	return nil
}

// requireRootsLink matters in a sticky folder, where anyone can leave a link to some other file of root's.
func requireRootsLink(path string) error {
	var info unix.Stat_t
	if err := unix.Lstat(path, &info); err != nil {
		return &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	if info.Uid != 0 {
		return fmt.Errorf("%[1]s belongs to user %[2]d; run: chown -h root %[1]s", path, info.Uid)
	}
	return nil
}

func requireRootOnly(path string, isOnTheWay bool) error {
	var info unix.Stat_t
	if err := unix.Stat(path, &info); err != nil {
		return &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	// In a sticky folder, such as /tmp, others can add files but cannot replace root's.
	isSticky := info.Mode&unix.S_IFMT == unix.S_IFDIR && info.Mode&unix.S_ISVTX != 0
	switch {
	case info.Uid != 0:
		const format = "%[1]s belongs to user %[2]d, who can write to it; run: chown root %[1]s && chmod go-w %[1]s"
		return fmt.Errorf(format, path, info.Uid)
	case info.Mode&0o022 != 0 && (!isSticky || !isOnTheWay):
		return fmt.Errorf("%[1]s is writable by others than root (mode %04[2]o); run: chmod go-w %[1]s",
			path, info.Mode&0o7777)
	}
	return nil
}
