// Package workdir reads and writes a sandbox's files from outside. It holds a mount that has nothing above it,
// follows no link out of that, and acts as the sandbox's own user.
package workdir

import (
	"errors"
	"fmt"
	"hardened/internal/linux"
	"hardened/sandbox/internal/errkind"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// MaxFiles bounds those that are put into one folder.
const MaxFiles = 4096

// Dir is a sandbox's working folder.
type Dir struct {
	mount *os.File
	root  *os.Root
	user  int
	// inodesAtFirst are those of the mount itself, and of the other scratch folders that share its filesystem.
	inodesAtFirst int64

	putting sync.Mutex
	puts    int // of new names
}

// New takes over a mount. The user is the sandbox's on the host, and also its group.
func New(mount *os.File, user int) (*Dir, error) {
	root, err := os.OpenRoot(fmt.Sprintf("/proc/self/fd/%d", mount.Fd()))
	if err != nil {
		return nil, errors.Join(err, mount.Close())
	}
	return &Dir{mount: mount, root: root, user: user, inodesAtFirst: inodesOf(mount)}, nil
}

// asUser is also the only way to make a file there: the filesystem has no name for the host's root.
func (d *Dir) asUser(act func() error) error {
	return linux.AsUser(d.user, d.user, act)
}

// Write replaces whatever has the name by an executable file, and makes the folders above it.
func (d *Dir) Write(name string, content []byte) error {
	// A child of ours would hold the file open for writing until its exec, and the sandbox's would get ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var file *os.File
	err := d.asUser(func() (err error) {
		if err := d.root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := d.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		file, err = d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
		return err
	})
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = d.asUser(func() error { return d.root.Remove(name) })
	}
	return err
}

// Read returns a regular file of at most so many bytes.
func (d *Dir) Read(name string, most int64) ([]byte, error) {
	content, err := d.Open(name, most)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// Open opens what Read reads. The caller closes it.
func (d *Dir) Open(name string, most int64) (io.ReadCloser, error) {
	var file *os.File
	if err := d.asUser(func() (err error) {
		file, err = d.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0) // a FIFO would keep us waiting
		return err
	}); err != nil {
		return nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errkind.Invalid.Errorf("%q is not a regular file", name)
	case info.Size() > most:
		err = errkind.TooLarge.Errorf("a file may have at most %dMiB", most>>20)
	default:
		return struct {
			io.Reader
			io.Closer
		}{io.LimitReader(file, most), file}, nil
	}
	_ = file.Close()
	return nil, err
}

// Put is Write for a caller's files, which the service's own memory is charged for.
// It refuses more than MaxFiles of them. One that is replaced or removed frees its place.
func (d *Dir) Put(name string, content []byte) error {
	d.putting.Lock()
	defer d.putting.Unlock()
	missing := d.asUser(func() error {
		_, err := d.root.Lstat(name)
		return err
	})
	if missing != nil {
		if d.puts >= MaxFiles && inodesOf(d.mount)-d.inodesAtFirst >= MaxFiles {
			return errkind.TooLarge.Errorf("at most %d files can be put into one sandbox; remove some", MaxFiles)
		}
		d.puts++ // even if it fails, it may leave folders
	}
	return d.Write(name, content)
}

func inodesOf(mount *os.File) int64 {
	var usage unix.Statfs_t
	_ = unix.Fstatfs(int(mount.Fd()), &usage) // on an open tmpfs, it cannot fail
	return int64(usage.Files - usage.Ffree)
}

// Glob lists the names at the top that match a pattern.
func (d *Dir) Glob(pattern string) ([]string, error) { return fs.Glob(d.root.FS(), pattern) }

// Files lists the regular files below a folder.
func (d *Dir) Files(folder string) (names []string, err error) {
	err = fs.WalkDir(d.root.FS(), folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// Close frees the files, once the sandbox has ended too.
func (d *Dir) Close() {
	_ = d.root.Close()
	_ = d.mount.Close()
}
