package roots

import (
	"errors"
	"fmt"
	"hardened/internal/linux"
	"hardened/sandbox/internal/rootfs"
	"io/fs"
	"os"
	"path/filepath"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// longestFile bounds what is read whole. The longest is dpkg's status.
const longestFile = 64 << 20

// tree is a root filesystem that is read or filled. Its links never lead out of it, and it remembers its first error.
// Nothing else may write to one that is filled.
type tree struct {
	dir string
	err error
}

func (t *tree) note(err error) {
	if t.err == nil {
		t.err = err
	}
}

// path follows links, as they would lead inside. It is empty if they lead nowhere.
func (t *tree) path(name string) string {
	path, _ := securejoin.SecureJoin(t.dir, name)
	return path
}

func (t *tree) has(name string) bool {
	_, err := os.Lstat(t.path(name))
	return err == nil
}

// first returns the first of the names that the tree has, or nothing.
func (t *tree) first(names ...string) string {
	for _, name := range names {
		if t.has(name) {
			return name
		}
	}
	return ""
}

func (t *tree) glob(patterns ...string) (names []string) {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(t.dir), pattern)
		names = append(names, matches...)
	}
	return names
}

// read returns nothing for a file that is not there.
func (t *tree) read(name string) string {
	content, err := linux.ReadRegular(t.path(name), longestFile+1)
	if len(content) > longestFile {
		err = fmt.Errorf("it is longer than %d MiB", longestFile>>20)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.note(fmt.Errorf("read %s: %w", filepath.Join("/", name), err))
	}
	return string(content)
}

// folder makes one with those above it, whatever the umask is. It returns the path.
func (t *tree) folder(name string) string {
	path := t.path(name)
	if info, err := os.Lstat(path); path == "" || err == nil && !info.IsDir() {
		t.note(fmt.Errorf("%s is not a folder", filepath.Join("/", name)))
		return ""
	} else if err != nil {
		if path != t.dir {
			t.folder(filepath.Dir(path[len(t.dir):]))
		}
		t.note(errors.Join(os.Mkdir(path, 0o755), os.Chmod(path, 0o755)))
	}
	return path
}

// place returns the path for a new file, having removed what was there. It is empty after an error.
func (t *tree) place(name string) string {
	folder := t.folder(filepath.Dir(name))
	if t.err != nil {
		return ""
	}
	path := filepath.Join(folder, filepath.Base(name))
	t.note(Remove(path))
	return path
}

func (t *tree) write(name, content string, mode fs.FileMode) {
	if path := t.place(name); t.err == nil {
		t.note(errors.Join(os.WriteFile(path, []byte(content), 0o600), os.Chmod(path, mode)))
	}
}

func (t *tree) link(name, target string) {
	if path := t.place(name); t.err == nil {
		t.note(os.Symlink(target, path))
	}
}

// own makes a folder if need be, and sets its owner and mode.
func (t *tree) own(name string, uid, gid int, mode fs.FileMode) {
	if path := t.folder(name); t.err == nil {
		t.note(errors.Join(os.Lchown(path, uid, gid), os.Chmod(path, mode)))
	}
}

// copyPublic copies what every user may read of a file or folder in another tree.
func (t *tree) copyPublic(from *tree, name string) { t.copyAs(name, from, name) }

// copyAs is copyPublic with another name for the copy.
func (t *tree) copyAs(copied string, from *tree, name string) {
	if !from.isOpen(filepath.Dir(name)) {
		return
	}
	if path := t.place(copied); t.err == nil {
		t.note(rootfs.CopyPublic(path, filepath.Join(from.path(filepath.Dir(name)), filepath.Base(name))))
	}
}

// isOpen reports whether every user may read a file or folder, and reach it.
func (t *tree) isOpen(name string) bool {
	target, _ := filepath.Rel(t.dir, t.path(name)) // a link may lead into a closed folder
	for _, name := range []string{name, target} {
		for ; name != "." && name != "/"; name = filepath.Dir(name) {
			if info, err := os.Lstat(t.path(name)); err != nil || !isPublic(info.Mode()) {
				return false
			}
		}
	}
	return true
}

func isPublic(mode fs.FileMode) bool {
	switch mode.Type() {
	case fs.ModeDir:
		return mode&0o055 == 0o055
	case 0:
		return mode&0o044 == 0o044
	}
	return mode.Type() == fs.ModeSymlink
}
