package view

import (
	"hardened/sandbox/internal/errkind"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Folder returns the absolute path of a working folder, which may begin with ~ or be relative to the home.
// With none it is the home, or the root for a user whose home is missing.
func (r Root) Folder(user User, name string) (string, error) {
	folder := name
	if name == "~" || strings.HasPrefix(name, "~/") {
		folder = "." + name[1:]
	}
	if !path.IsAbs(folder) {
		folder = path.Join(user.Home, folder)
	}
	mode, err := r.Mode(folder)
	if err == nil && !mode.IsDir() {
		err = unix.ENOTDIR
	}
	switch {
	case err == nil:
		return folder, nil
	case name == "":
		return "/", nil
	}
	return "", errkind.Invalid.Errorf("the working folder %.256q cannot be used: %w", folder, err)
}

// CheckProgram fails unless a name leads to an executable file, by itself or in one of the folders of a PATH.
func (r Root) CheckProgram(name, folder, searched string) error {
	check := func(file string) error {
		if !path.IsAbs(file) {
			file = folder + "/" + file
		}
		mode, err := r.Mode(file)
		if err == nil && (!mode.IsRegular() || mode&0o111 == 0) {
			return unix.EACCES
		}
		return err
	}
	if strings.Contains(name, "/") {
		if err := check(name); err != nil {
			return errkind.Invalid.Errorf("the program %.256q cannot be run: %w", name, err)
		}
		return nil
	}
	for _, place := range filepath.SplitList(searched) {
		if check(path.Join(place, name)) == nil {
			return nil
		}
	}
	return errkind.Invalid.Errorf("the program %.256q is not found in the sandbox's PATH", name)
}
