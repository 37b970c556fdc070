package jail

import (
	"errors"
	"hardened/internal/node/confine"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// fstatat is the library's name for that call.
var fstatat = map[string]string{"amd64": "newfstatat", "arm64": "fstatat"}[runtime.GOARCH]

var fileCalls = []string{
	"openat", "openat2", "dup", "lseek", "pread64", "pwrite64", "pwritev", "copy_file_range", "fallocate", "fsync",
	fstatat, "fstat", "statfs", "getdents64", "readlinkat", "getuid",
	"mkdirat", "mknodat", "symlinkat", "linkat", "renameat", "renameat2", "unlinkat",
	"fchmod", "fchmodat", "fchown", "fchownat", "truncate", "ftruncate", "utimensat",
	"lgetxattr", "llistxattr", "lsetxattr", "lremovexattr",
}

// EnterFolder leaves the process with a folder as its root, and with the calls that work on files. It is for root of
// a user namespace, who keeps its capabilities there. The call statx is absent.
func EnterFolder(fd int) error {
	if err := errors.Join(
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), limitOpenFiles(),
		syscall.Fchdir(fd), syscall.Chroot("."),
	); err != nil {
		return err
	}
	return confine.LoadFilter(confine.Absent("statx"), confine.Allow(fileCalls...))
}
