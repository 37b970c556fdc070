package seccomp

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Install puts the calling thread under the program. The caller has locked that thread, which will become the workload.
func (p Program) Install() error {
	if err := p.checkSize(); err != nil {
		return err
	}
	header := unix.SockFprog{
		Len:    uint16(len(p) / unix.SizeofSockFilter),
		Filter: (*unix.SockFilter)(unsafe.Pointer(&p[0])),
	}
	// As under runc, the request's flags decide on speculation. They are on the late filter.
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}

const maxSize = unix.BPF_MAXINSNS * unix.SizeofSockFilter

func (p Program) checkSize() error {
	if len(p) == 0 || len(p) > maxSize || len(p)%unix.SizeofSockFilter != 0 {
		return fmt.Errorf("%d bytes are not a filter that the kernel can load", len(p))
	}
	return nil
}
