// Package rootfile reads the files that must be root's alone.
package rootfile

import (
	"errors"
	"fmt"
	"hardened/policy"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ReadConfig reads a config file that only root can have written. One that is optional and absent is empty.
func ReadConfig(path string, optional bool) ([]byte, error) {
	// A link that leads nowhere was meant to be a config, and so was a file that we cannot see.
	if _, err := os.Lstat(path); optional && errors.Is(err, fs.ErrNotExist) && !isBrokenLink(filepath.Dir(path)) {
		return nil, nil
	}
	content, err := readTrusted(path)
	if errors.Is(err, fs.ErrNotExist) {
		// Not the system's words: Docker would take them to be about the container's own program.
		return nil, fmt.Errorf("%s: the config file is missing", path)
	}
	return content, err
}

func isBrokenLink(path string) bool {
	_, linkErr := os.Lstat(path)
	_, targetErr := os.Stat(path)
	return linkErr == nil && targetErr != nil
}

func readTrusted(path string) ([]byte, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	// Whoever can write to a folder on the way can put another file, or link, in its place.
	for _, start := range []string{target, filepath.Dir(path)} {
		for step := start; step != "/"; step = filepath.Dir(step) {
			if err := requireRootOnly(step); err != nil {
				return nil, fmt.Errorf("%s: the config cannot be trusted: %w", path, err)
			}
		}
	}
	file, err := os.OpenFile(target, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: the config is not a regular file", path)
	}
	return io.ReadAll(io.LimitReader(file, policy.MaxConfigSize+1))
}

func requireRootOnly(path string) error {
	var info unix.Stat_t
	if err := unix.Stat(path, &info); err != nil {
		return &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	// In a sticky folder, such as /tmp, others cannot replace root's files.
	isSticky := info.Mode&unix.S_IFMT == unix.S_IFDIR && info.Mode&unix.S_ISVTX != 0
	switch {
	case info.Uid != 0:
		return fmt.Errorf("%[1]s belongs to user %[2]d, who can write to it; run: chown root %[1]s", path, info.Uid)
	case info.Mode&0o022 != 0 && !isSticky:
		return fmt.Errorf("%[1]s is writable by others than root (mode %04[2]o); run: chmod go-w %[1]s", path, info.Mode&0o7777)
	}
	return nil
}
