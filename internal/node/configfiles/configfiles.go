// Package configfiles finds and reads a config file and its drop-ins.
package configfiles

import (
	"errors"
	"fmt"
	"hardened/internal/linux"
	"hardened/policy"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const maxDropIns = 256

// DropInFolder returns the folder that has a config file's drop-ins.
func DropInFolder(config string) string { return filepath.Join(filepath.Dir(config), "conf.d") }

// Read returns a config file and then its drop-ins, in name order. A config that is optional and absent is empty.
// Before a file or the folder is opened, check may object to it.
func Read(path string, optional bool, check func(path string) error) ([]policy.File, error) {
	r := reader{check: check, room: policy.MaxConfigSize}
	if optional && isAbsent(path) {
		r.files = []policy.File{{Name: path}}
	} else if err := r.read(path); err != nil {
		return nil, err
	}
	dropIns, err := r.list(DropInFolder(path))
	if err != nil {
		return nil, err
	}
	for _, dropIn := range dropIns {
		if err := r.read(dropIn); err != nil {
			return nil, err
		}
	}
	return r.files, nil
}

// isAbsent is false for a link that leads nowhere, and for a file that we cannot see: both were meant to be read.
func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist) && !isBrokenLink(filepath.Dir(path))
}

func isBrokenLink(path string) bool {
	_, linkErr := os.Lstat(path)
	_, targetErr := os.Stat(path)
	return linkErr == nil && targetErr != nil
}

type reader struct {
	check func(path string) error
	room  int
	files []policy.File
}

func (r *reader) list(folder string) (paths []string, err error) {
	if isAbsent(folder) {
		return nil, nil
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s: not a folder, as the place for drop-ins must be", folder)
	}
	if err := r.check(folder); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		// Editors' locks and temporary files begin with a dot, and their backups end otherwise.
		if name := entry.Name(); strings.EqualFold(filepath.Ext(name), ".toml") && name[0] != '.' {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	if len(paths) > maxDropIns {
		return nil, fmt.Errorf("%s: more than %d drop-ins", folder, maxDropIns)
	}
	return paths, err
}

// read stops one byte past the limit on all the files together, which leaves the refusal to the parser.
func (r *reader) read(path string) error {
	file := policy.File{Name: path}
	err := r.check(path)
	if err == nil {
		file.Content, err = linux.ReadRegular(path, int64(r.room)+1)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// Not the system's words: Docker would take them to be about the container's own program.
		return fmt.Errorf("%s: the config file is missing", path)
	case errors.Is(err, linux.ErrNotRegular):
		return fmt.Errorf("%s: the config is %w", path, err)
	}
	r.files = append(r.files, file)
	r.room -= len(file.Content)
	return err
}
