package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// User is the id, and the group's, that /etc/passwd has for a sandbox's commands.
const User = 1000

var (
	// ProgramFolders are shown. On most systems all but the first are links into it.
	ProgramFolders = []string{"usr", "bin", "sbin", "lib", "lib64"}
	// DataFolders are hidden. They are where settings and data end up below /usr.
	DataFolders = []string{"usr/etc", "usr/src", "usr/tmp", "usr/local/etc", "usr/local/src", "usr/local/var"}
	// settings are all that is copied of /etc: what the toolchain needs to find its own parts.
	settings = []string{"alternatives", "ld.so.cache", "java", "java-*-openjdk", "crypto-policies"}
	// stubFiles take the place of the files that would describe the machine.
	stubFiles = map[string]string{
		"passwd": fmt.Sprintf("root:x:0:0::/:/bin/false\nsandbox:x:%[1]d:%[1]d::/tmp:/bin/sh\n"+
			"nobody:x:65534:65534::/:/bin/false\n", User),
		"group":         fmt.Sprintf("root:x:0:\nsandbox:x:%d:\nnogroup:x:65534:\n", User),
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	}
)

// makeToolchain makes a root, in an empty workspace, of a system's programs and libraries that are not hidden.
func makeToolchain(dir, system string, hidden []string) (Root, error) {
	root, masks := filepath.Join(dir, "root"), filepath.Join(dir, "masks")
	err := errors.Join(makeSkeleton(root), makeFolder(masks, 0o755))
	err = errors.Join(err, fillEtc(filepath.Join(root, "etc"), filepath.Join(system, "etc")))
	for _, name := range slices.Concat(DataFolders, hidden) {
		err = errors.Join(err, hide(masks, system, name))
	}
	for _, name := range ProgramFolders {
		if err == nil {
			err = show(filepath.Join(root, name), filepath.Join(masks, name), filepath.Join(system, name))
		}
	}
	return Root{Path: root, Env: []string{standardPath}, Origin: system}, err
}

// show makes an overlay, and not a bind mount, since only that can leave a file out.
func show(target, mask, source string) error {
	if link, err := os.Readlink(source); err == nil {
		return os.Symlink(link, target)
	}
	if err := makeFolder(mask, 0o755); err != nil {
		return err
	}
	if err := mountOverlay(target, mask, source); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// hide leaves a whiteout. The folders above it have the modes of those that they cover, or they would open them.
func hide(masks, system, name string) error {
	folder := ""
	for part := range strings.SplitSeq(filepath.Dir(name), "/") {
		folder = filepath.Join(folder, part)
		covered, err := os.Lstat(filepath.Join(system, folder))
		mask, _ := os.Lstat(filepath.Join(masks, folder))
		if err != nil || !covered.IsDir() || mask != nil && !mask.IsDir() {
			return nil // it is not there, or is hidden already
		}
		if err := makeFolder(filepath.Join(masks, folder), covered.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := unix.Mknod(filepath.Join(masks, name), unix.S_IFCHR, 0); err != nil && !errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("hide /%s: %w", name, err)
	}
	return nil
}

func fillEtc(etc, original string) (err error) {
	for name, content := range stubFiles {
		err = errors.Join(err, writePublic(filepath.Join(etc, name), []byte(content)))
	}
	for _, pattern := range settings {
		matches, _ := fs.Glob(os.DirFS(original), pattern)
		for _, name := range matches {
			err = errors.Join(err, CopyPublic(filepath.Join(etc, name), filepath.Join(original, name)))
		}
	}
	return err
}

func writePublic(path string, content []byte) error {
	return errors.Join(os.WriteFile(path, content, 0o644), os.Chmod(path, 0o644))
}
