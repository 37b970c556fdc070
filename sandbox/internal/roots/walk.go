package roots

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// cursor is a place in a tree of any depth. It follows no link and enters no mount.
//
// It never opens "..", which on a bind mount takes time in proportion to the depth. It keeps open a few of the folders
// above, ever further apart, and goes up by coming down from the nearest.
type cursor struct {
	fd int
	// way has the top folder first, and this one last.
	way []step
}

type step struct {
	name string
	fd   int
}

const closed = -1

func (s *step) close() {
	if s.fd != closed {
		_ = unix.Close(s.fd)
		s.fd = closed
	}
}

func openCursor(path string) (*cursor, error) {
	fd, err := unix.Open(path, unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return &cursor{fd: fd, way: []step{{fd: fd}}}, nil
}

func (c *cursor) close() {
	for i := range c.way {
		c.way[i].close()
	}
}

// path is for the calls that take no folder's descriptor.
func (c *cursor) path(name string) string { return fmt.Sprintf("/proc/self/fd/%d/%s", c.fd, name) }

func (c *cursor) down(name string) error {
	fd, err := unix.Openat2(c.fd, name, &unix.OpenHow{
		Flags: unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
	if errors.Is(err, unix.EXDEV) {
		return errors.New("something is mounted there")
	} else if err != nil {
		return err
	}
	depth := len(c.way)
	c.fd, c.way = fd, append(c.way, step{name, fd})
	// A folder stays open for twice as many levels as the lowest bit of its own depth says.
	for bit := 1; 2*bit < depth; bit *= 2 {
		if above := depth - 2*bit; above&-above == bit {
			c.way[above].close()
		}
	}
	return nil
}

func (c *cursor) up() error {
	last := len(c.way) - 1
	c.way[last].close()
	open := last
	for c.way[open].fd == closed {
		open--
	}
	rest := c.way[open+1 : last]
	c.fd, c.way = c.way[open].fd, c.way[:open+1]
	for _, next := range rest {
		if err := c.down(next.name); err != nil {
			return err
		}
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
