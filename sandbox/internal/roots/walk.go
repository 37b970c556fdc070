package roots

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// cursor is a place in a tree of any depth. It holds one descriptor, follows no link and enters no mount.
type cursor struct {
	fd int
	// above has the inode of each folder on the way here.
	above []uint64
}

func openCursor(path string) (*cursor, error) {
	fd, err := unix.Open(path, unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return &cursor{fd: fd}, nil
}

func (c *cursor) close() { _ = unix.Close(c.fd) }

// path is for the calls that take no folder's descriptor.
func (c *cursor) path(name string) string { return fmt.Sprintf("/proc/self/fd/%d/%s", c.fd, name) }

func (c *cursor) inode() (uint64, error) {
	var info unix.Stat_t
	err := unix.Fstat(c.fd, &info)
	return info.Ino, err
}

func (c *cursor) move(name string) error {
	fd, err := unix.Openat2(c.fd, name, &unix.OpenHow{
		Flags: unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
	if errors.Is(err, unix.EXDEV) {
		return errors.New("something is mounted there")
	} else if err != nil {
		return err
	}
	c.close()
	c.fd = fd
	return nil
}

func (c *cursor) down(name string) error {
	here, err := c.inode()
	if err != nil {
		return err
	}
	c.above = append(c.above, here)
	return c.move(name)
}

func (c *cursor) up() error {
	want := c.above[len(c.above)-1]
	c.above = c.above[:len(c.above)-1]
	if err := c.move(".."); err != nil {
		return err
	}
	if here, err := c.inode(); err != nil || here != want {
		return errors.Join(err, errors.New("a folder was moved meanwhile"))
	}
	return nil
}

func (c *cursor) names() ([]string, error) {
	folder, err := os.OpenFile(c.path("."), unix.O_DIRECTORY|unix.O_NOATIME, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(0)
}

// walk visits each name, with the cursor in its folder. If visit says that it is a folder, all in that comes next,
// and then leave is called with the same name.
func (c *cursor) walk(visit func(name string) (isFolder bool, err error), leave func(name string) error) error {
	names, err := c.names()
	// Each level's first name is the one at hand.
	levels := [][]string{names}
	for err == nil {
		last := len(levels) - 1
		if len(levels[last]) == 0 && last == 0 {
			return nil
		}
		var name string
		var isFolder bool
		if len(levels[last]) > 0 {
			name = levels[last][0]
			isFolder, err = visit(name)
		} else {
			levels, last = levels[:last], last-1
			name = levels[last][0]
			if err = c.up(); err == nil {
				err = leave(name)
			}
		}
		if err == nil && isFolder {
			if err = c.down(name); err == nil {
				names, err = c.names()
				levels = append(levels, names)
			}
		} else {
			levels[last] = levels[last][1:]
		}
		if err != nil {
			return fmt.Errorf("at %.64q: %w", name, err)
		}
	}
	return err
}

// Remove is [os.RemoveAll] for a tree that may be deeper than a process has descriptors. It stops at a mount.
func Remove(dir string) error {
	if err := os.Remove(dir); err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if !errors.Is(err, unix.ENOTEMPTY) {
		return err
	}
	c, err := openCursor(dir)
	if err != nil {
		return err
	}
	defer c.close()
	err = c.walk(func(name string) (bool, error) {
		err := unix.Unlinkat(c.fd, name, 0)
		if errors.Is(err, unix.EISDIR) {
			return true, nil
		}
		return false, err
	}, func(name string) error { return unix.Unlinkat(c.fd, name, unix.AT_REMOVEDIR) })
	if err != nil {
		return fmt.Errorf("remove %s: %w", dir, err)
	}
	return os.Remove(dir)
}
