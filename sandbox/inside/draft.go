package inside

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A draft's name tells a watcher whether it becomes a new file.
const (
	draftPrefix    = ".hardened-draft-"
	newDraftPrefix = draftPrefix + "new-"
)

// spareFolders take a draft that cannot be beside its file. The first is more often on disk.
var spareFolders = []string{"/var/tmp", "/tmp"}

// draft holds a file's new content until all of it has come, so that an interrupted write changes nothing.
type draft struct {
	uncached
	// target has no last link.
	target string
	// old is nil for a new file.
	old fs.FileInfo
	// name is empty unless the draft can be renamed to the target.
	name string
}

func newDraft(path string) (*draft, error) {
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := makeParents(path); err != nil {
			return nil, err
		}
		d := &draft{target: followLinks(path)}
		return d, d.createBeside(newDraftPrefix)
	} else if err != nil {
		return nil, err
	}
	if err := checkRegular(old); err != nil {
		return nil, err
	}
	if err := unix.Access(path, unix.W_OK); err != nil {
		return nil, err
	}
	d := &draft{target: followLinks(path), old: old}
	if err = d.createBeside(draftPrefix); err == nil {
		return d, nil
	}
	for _, folder := range spareFolders {
		if d.file, _ = os.CreateTemp(folder, draftPrefix); d.file != nil {
			_ = os.Remove(d.file.Name())
			return d, nil
		}
	}
	return nil, err
}

// followLinks does not clean the path, since ".." after a link is for the kernel to resolve.
func followLinks(path string) string {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			folder, _ := filepath.Split(path)
			target = folder + target
		}
		path = target
	}
	return path
}

func (d *draft) createBeside(prefix string) (err error) {
	folder, _ := filepath.Split(d.target)
	if d.file, err = os.CreateTemp(folder, prefix); err == nil {
		d.name = d.file.Name()
	}
	return err
}

func (d *draft) discard() {
	_ = d.file.Close()
	if d.name != "" {
		_ = os.Remove(d.name)
		d.name = ""
	}
}

func (d *draft) commit(mode *uint32) error {
	if d.old == nil {
		return d.rename(mode, 0o644)
	}
	if d.canReplace() && d.rename(mode, statusOf(d.old).Mode&0o7777) == nil {
		return nil
	}
	return d.copyOver(mode)
}

// canReplace gives the draft the old file's owner. It is false if a new file would lack something of the old one.
func (d *draft) canReplace() bool {
	old := statusOf(d.old)
	return d.name != "" && old.Nlink == 1 && !hasAttributes(d.target) && d.file.Chown(int(old.Uid), int(old.Gid)) == nil
}

// hasAttributes leaves out the labels that the system gives to every file.
func hasAttributes(path string) bool {
	list := make([]byte, 4<<10)
	size, err := unix.Listxattr(path, list)
	if err != nil {
		return errors.Is(err, syscall.ERANGE)
	}
	return strings.ReplaceAll(string(list[:size]), "security.selinux\x00", "") != ""
}

func (d *draft) rename(mode *uint32, otherwise uint32) error {
	if mode == nil {
		mode = &otherwise
	}
	if err := syscall.Fchmod(int(d.file.Fd()), *mode); err != nil {
		return err
	}
	if err := syscall.Rename(d.name, d.target); err != nil {
		return err
	}
	d.name = ""
	return nil
}

func (d *draft) copyOver(mode *uint32) error {
	file, info, err := openRegular(d.target, os.O_WRONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	// The mode comes first, since a user may be able to write to a file and not to change that.
	if mode != nil && *mode != statusOf(info).Mode&0o7777 {
		if err := syscall.Fchmod(int(file.Fd()), *mode); err != nil {
			return err
		}
	}
	if err := file.Truncate(0); err != nil {
		return err
	}
	_, err = io.Copy(&uncached{file: file}, io.NewSectionReader(d.file, 0, d.size))
	return err
}

// uncached writes a file without filling the sandbox's memory with it.
type uncached struct {
	file *os.File
	size int64
}

const cacheWindow = 8 << 20

func (u *uncached) Write(data []byte) (int, error) {
	n, err := u.file.Write(data)
	before := u.size
	u.size += int64(n)
	if u.size/cacheWindow > before/cacheWindow {
		// This starts the writing of the new pages, and drops those that have been written.
		_ = unix.Fadvise(int(u.file.Fd()), 0, 0, unix.FADV_DONTNEED)
	}
	return n, err
}
