package rootfs

import (
	"hardened/sandbox/internal/errkind"
	"os"

	"golang.org/x/sys/unix"
)

// KeptFree is how much of a disk no image or copy may take.
const KeptFree = 256 << 20

// RequireRoom fails with [errkind.Busy] unless a folder's disk can spare that many bytes.
func RequireRoom(dir string, size int64) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	if int64(disk.Bavail)*disk.Bsize-size < KeptFree {
		return errkind.Busy.Errorf("the disk is nearly full, and %d MiB of it are kept free", KeptFree>>20)
	}
	return nil
}
