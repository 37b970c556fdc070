// Package view reads a sandbox's files from outside, as the node's root. The sandbox chooses what is there.
package view

import (
	"errors"
	"fmt"
	"hardened/internal/linux"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// MaxFileSize bounds what is read.
const MaxFileSize = 1 << 20

// Root is a sandbox's root folder. No path and no link leads out of it.
type Root struct{ *os.File }

// Open takes a path on the node.
func Open(path string) (Root, error) {
	file, err := os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY, 0)
	return Root{file}, err
}

// find does not open the file itself, which could be a device.
func (r Root) find(path string) (*os.File, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	fd, err := unix.Openat2(int(r.Fd()), path, &how)
	for tries := 0; errors.Is(err, unix.EAGAIN) && tries < 32; tries++ { // a rename anywhere on the node
		fd, err = unix.Openat2(int(r.Fd()), path, &how)
	}
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// Mode follows links.
func (r Root) Mode(path string) (fs.FileMode, error) {
	handle, err := r.find(path)
	if err != nil {
		return 0, err
	}
	defer handle.Close()
	info, err := handle.Stat()
	if err != nil {
		return 0, err
	}
	return info.Mode(), nil
}

// Read returns a regular file that is on the root's kind of filesystem. To read one of /proc could have an effect.
func (r Root) Read(path string) ([]byte, error) {
	handle, err := r.find(path)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	var ours, its unix.Statfs_t
	info, err := handle.Stat()
	if err = errors.Join(err, unix.Fstatfs(int(r.Fd()), &ours), unix.Fstatfs(int(handle.Fd()), &its)); err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || its.Type != ours.Type {
		return nil, linux.ErrNotRegular
	}
	content, err := linux.ReadRegular(fmt.Sprint("/proc/self/fd/", handle.Fd()), MaxFileSize+1)
	if len(content) > MaxFileSize {
		return nil, fmt.Errorf("it is larger than %d KiB", MaxFileSize>>10)
	}
	return content, err
}
