// Package rootfs puts together the read-only root filesystem that all of a service's sandboxes share.
package rootfs

import (
	"errors"
	"fmt"
	"hardened/internal/environ"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

const standardPath = "PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/go/bin"

// NameFiles are what an engine would add. Any address but the sandbox's own leads to its gate, if it has one.
var NameFiles = map[string]string{
	"etc/resolv.conf": "nameserver 192.0.2.53\n",
	"etc/hosts":       "127.0.0.1 localhost sandbox\n::1 localhost\n",
}

// Root is mounted until the folder that it was made in is unmounted.
type Root struct {
	Path string
	// Env has at least a PATH.
	Env []string
	// Origin tells it from any root with other programs.
	Origin string
}

// Find describes the program of that name in the root's PATH, or returns nil.
func (r Root) Find(program string) fs.FileInfo {
	folders := filepath.SplitList(environ.Get(r.Env, "PATH"))
	if strings.Contains(program, "/") {
		folders = []string{""}
	}
	for _, folder := range folders {
		if path, err := securejoin.SecureJoin(r.Path, filepath.Join(folder, program)); err == nil {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				return info
			}
		}
	}
	return nil
}

// mountWorkspace covers an empty folder with memory. Unmounting that takes all that is below it.
func mountWorkspace(dir string) error {
	if err := unix.Mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=711,size=64m"); err != nil {
		return fmt.Errorf("mount %s: %w", dir, err)
	}
	return nil
}

// makeSkeleton adds what an engine would: the files for names, and mount points,
// which a sandbox could not make in a root that is not its own.
func makeSkeleton(root string) (err error) {
	for _, dir := range []string{"", "proc", "dev", "tmp", "var", "var/tmp", "etc"} {
		err = errors.Join(err, makeFolder(filepath.Join(root, dir), 0o755))
	}
	for name, content := range NameFiles {
		err = errors.Join(err, writePublic(filepath.Join(root, name), []byte(content)))
	}
	return err
}

// makeFolder does not depend on the umask.
func makeFolder(path string, mode fs.FileMode) error {
	if err := os.Mkdir(path, mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(path, mode)
}

// mountOverlay shows one folder over another, read-only.
// They are named by descriptor, since a sandbox can read its mounts' options.
func mountOverlay(target, top, bottom string) error {
	var layers []string
	for _, path := range []string{top, bottom} {
		layer, err := os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		defer layer.Close()
		layers = append(layers, pathOf(layer))
	}
	if err := makeFolder(target, 0o755); err != nil {
		return err
	}
	const flags = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV
	if err := unix.Mount("overlay", target, "overlay", flags, "lowerdir="+strings.Join(layers, ":")); err != nil {
		return fmt.Errorf("mount an overlay of %s: %w", bottom, err)
	}
	return nil
}
