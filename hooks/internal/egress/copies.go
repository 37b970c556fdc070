package egress

import (
	"cmp"
	"fmt"
	"hardened/internal/linux"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const maxCopySize = 128 << 10

// fileCopy is a file as it was when the first container that has it started. A pod's
// containers share their resolver's file, so one that starts later must not take an earlier one's word.
type fileCopy struct {
	ID    [2]uint64 `json:"ID"`
	Text  string    `json:"Text"`
	users int
}

var copies = struct {
	sync.Mutex
	byID map[[2]uint64]*fileCopy
}{byID: map[[2]uint64]*fileCopy{}}

// copyMounted returns nil unless the file was mounted into the container.
func copyMounted(root *os.File, path string) *fileCopy {
	fd, err := openBelow(root, path, unix.RESOLVE_NO_MAGICLINKS)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var file, top unix.Statx_t
	const wanted = unix.STATX_TYPE | unix.STATX_INO | unix.STATX_MNT_ID
	if unix.Statx(fd, "", unix.AT_EMPTY_PATH, wanted, &file) != nil ||
		unix.Statx(int(root.Fd()), "", unix.AT_EMPTY_PATH, wanted, &top) != nil ||
		file.Mode&unix.S_IFMT != unix.S_IFREG || file.Mnt_id == top.Mnt_id {
		return nil
	}
	// Engines mount the file itself, wherever the image's links put it.
	if file.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 && isLinked(root, path) {
		return nil
	}
	content, err := linux.ReadRegular(fmt.Sprint("/proc/self/fd/", fd), maxCopySize)
	if err != nil {
		return nil
	}
	copied := &fileCopy{ID: [2]uint64{unix.Mkdev(file.Dev_major, file.Dev_minor), file.Ino}, Text: string(content)}
	return copied.hold()
}

func openBelow(root *os.File, path string, resolve uint64) (int, error) {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | resolve}
	return unix.Openat2(int(root.Fd()), path, how)
}

// hold returns the copy that counts, which is an earlier one of the same file if that is still held.
func (c *fileCopy) hold() *fileCopy {
	copies.Lock()
	defer copies.Unlock()
	held := cmp.Or(copies.byID[c.ID], c)
	held.users++
	copies.byID[c.ID] = held
	return held
}

// isLinked reports whether the way to a file has a link in it, which could lead to a volume that the workload writes.
func isLinked(root *os.File, path string) bool {
	fd, err := openBelow(root, path, unix.RESOLVE_NO_SYMLINKS)
	return err != nil || unix.Close(fd) != nil
}

func (c *fileCopy) release() {
	copies.Lock()
	defer copies.Unlock()
	c.users--
	if c.users == 0 {
		delete(copies.byID, c.ID)
	}
}
