package roots

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/rootfs"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"
)

const (
	// sector is the unit of st_blocks, and the least that a name counts for.
	sector = 512
	// chunk is how much is copied between two looks at the context and the disk.
	chunk = 16 << 20
	// longestAttribute bounds both a value and the list of names.
	longestAttribute = 64 << 10
)

// Copy makes the folder to, as an exact copy of an upper folder that nothing writes to. After a failure there is none.
// The size is what the files take on disk. The error is [errkind.TooLarge] if that is more than most,
// and [errkind.NoSpace] if the disk is nearly full.
func Copy(ctx context.Context, to, from string, most int64) (size int64, err error) {
	if err := os.Mkdir(to, 0o700); err != nil {
		return 0, err
	}
	c := copier{most: most, linked: map[uint64]bool{}, buffer: make([]byte, longestAttribute)}
	if err := c.copyTree(ctx, to, from); err != nil {
		return 0, errors.Join(fmt.Errorf("copy the files: %w", err), Remove(to))
	}
	return c.size, nil
}

type copier struct {
	from, to *cursor
	// links has a name for each file with several, since the path of the first may be too long to use.
	links *cursor
	// linked has the inodes of their originals.
	linked     map[uint64]bool
	size, most int64
	buffer     []byte
}

func (c *copier) copyTree(ctx context.Context, to, from string) (err error) {
	links := filepath.Join(to, rand.Text())
	if err := os.Mkdir(links, 0o700); err != nil {
		return err
	}
	for place, path := range map[**cursor]string{&c.from: from, &c.to: to, &c.links: links} {
		if *place, err = openCursor(path); err != nil {
			return err
		}
		defer (*place).close()
	}
	err = c.from.walk(func(name string) (bool, error) { return c.copyEntry(ctx, name) }, func(name string) error {
		if err := c.to.up(); err != nil {
			return err
		}
		return c.copyAttributes(name, nil)
	})
	if err != nil {
		return err
	}
	return errors.Join(Remove(links), c.copyAttributes(".", nil))
}

func (c *copier) copyEntry(ctx context.Context, name string) (isFolder bool, err error) {
	// This opens nothing, whatever the file is.
	handle, err := unix.Openat(c.from.fd, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, err
	}
	defer unix.Close(handle)
	var info unix.Stat_t
	if err := unix.Fstat(handle, &info); err != nil {
		return false, err
	}
	if c.linked[info.Ino] {
		return false, errors.Join(c.count(ctx, sector), c.linkAgain(name, fmt.Sprint(info.Ino)))
	}
	if err := c.count(ctx, max(info.Blocks, 1)*sector); err != nil {
		return false, err
	}
	switch info.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		if err := unix.Mkdirat(c.to.fd, name, 0o700); err != nil {
			return false, err
		}
		return true, c.to.down(name)
	case unix.S_IFREG:
		err = c.copyFile(ctx, name, handle, &info)
	case unix.S_IFLNK:
		var length int
		if length, err = unix.Readlinkat(handle, "", c.buffer); err == nil {
			err = unix.Symlinkat(string(c.buffer[:length]), c.to.fd, name)
		}
	default: // a whiteout is a device
		err = unix.Mknodat(c.to.fd, name, info.Mode&unix.S_IFMT, int(info.Rdev))
	}
	if err == nil {
		err = c.copyAttributes(name, &info)
	}
	if err == nil && info.Nlink > 1 {
		c.linked[info.Ino] = true
		err = unix.Linkat(c.to.fd, name, c.links.fd, fmt.Sprint(info.Ino), 0)
	}
	return false, err
}

// linkAgain gives up our own name if it is one too many, since the original may have as many as a file can.
func (c *copier) linkAgain(name, own string) error {
	err := unix.Linkat(c.links.fd, own, c.to.fd, name, 0)
	if errors.Is(err, unix.EMLINK) {
		return unix.Renameat(c.links.fd, own, c.to.fd, name)
	}
	return err
}

func (c *copier) count(ctx context.Context, size int64) error {
	if c.size += size; c.size > c.most {
		return errkind.TooLarge.Errorf("they take more than %s", units.BytesSize(float64(c.most)))
	}
	return errors.Join(context.Cause(ctx), rootfs.RequireRoom(c.to.path("."), min(size, chunk)))
}

func (c *copier) copyFile(ctx context.Context, name string, handle int, info *unix.Stat_t) error {
	to, err := os.OpenFile(c.to.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer to.Close()
	from, err := os.OpenFile(fmt.Sprint("/proc/self/fd/", handle), os.O_RDONLY|unix.O_NOATIME|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	if info.Size == 0 || unix.IoctlFileClone(int(to.Fd()), int(from.Fd())) == nil {
		return nil
	}
	counted := info.Blocks * sector
	for offset := int64(0); ; {
		start, length, err := nextData(from, offset)
		if errors.Is(err, unix.ENXIO) {
			return to.Truncate(info.Size)
		} else if err != nil {
			return err
		}
		// A filesystem that compresses has more data than blocks.
		err = errors.Join(c.count(ctx, max(length-counted, 0)), rootfs.RequireRoom(c.to.path("."), length))
		if err != nil {
			return err
		}
		counted = max(counted-length, 0)
		if _, err := to.Seek(start, io.SeekStart); err != nil {
			return err
		}
		if _, err := io.CopyN(to, from, length); err != nil {
			return err
		}
		offset = start + length
	}
}

// nextData moves past a hole, and measures at most a chunk of what follows. At the end the error is ENXIO.
func nextData(file *os.File, offset int64) (start, length int64, err error) {
	if start, err = file.Seek(offset, unix.SEEK_DATA); err != nil {
		return 0, 0, err
	}
	end, err := file.Seek(start, unix.SEEK_HOLE)
	if err == nil {
		_, err = file.Seek(start, io.SeekStart)
	}
	return start, min(end-start, chunk), err
}

// copyAttributes comes last for a folder, so that nothing inherits its ACL or changes its time. Info may be nil.
func (c *copier) copyAttributes(name string, info *unix.Stat_t) error {
	if info == nil {
		info = &unix.Stat_t{}
		if err := unix.Fstatat(c.from.fd, name, info, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return err
		}
	}
	// A change of owner clears setuid bits and capabilities, so it is first.
	err := unix.Fchownat(c.to.fd, name, int(info.Uid), int(info.Gid), unix.AT_SYMLINK_NOFOLLOW)
	if err == nil && info.Mode&unix.S_IFMT != unix.S_IFLNK {
		err = unix.Fchmodat(c.to.fd, name, info.Mode&^unix.S_IFMT, 0)
	}
	times := []unix.Timespec{info.Atim, info.Mtim}
	return errors.Join(err, c.copyExtended(name), unix.UtimesNanoAt(c.to.fd, name, times, unix.AT_SYMLINK_NOFOLLOW))
}

func (c *copier) copyExtended(name string) error {
	from := c.from.path(name)
	length, err := unix.Llistxattr(from, c.buffer)
	if err != nil {
		return err
	}
	for key := range strings.FieldsFuncSeq(string(c.buffer[:length]), func(r rune) bool { return r == 0 }) {
		length, err := unix.Lgetxattr(from, key, c.buffer)
		if err == nil {
			err = unix.Lsetxattr(c.to.path(name), key, c.buffer[:length], 0)
		}
		if err != nil {
			return fmt.Errorf("the attribute %.64q: %w", key, err)
		}
	}
	return nil
}
