package seccomp

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

const seals = unix.F_SEAL_SEAL | unix.F_SEAL_WRITE | unix.F_SEAL_GROW | unix.F_SEAL_SHRINK

// Seal returns the program as a file that nothing can change, to be the last of init's ExtraFiles.
// It cannot travel by path: on exec, init is already among the workload's files.
func (p Program) Seal() (*os.File, error) {
	file, err := memoryFile()
	if err != nil {
		return nil, err
	}
	if _, err = file.Write(p); err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, seals)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("seal the filter: %w", err), file.Close())
	}
	return file, nil
}

// InstallInherited puts the calling thread of libcontainer's init under the program that
// it inherited. The caller must have locked that thread, which will become the workload.
func InstallInherited() error {
	// libcontainer's own descriptors follow the extra files, the console's first if there is one.
	next, err := strconv.Atoi(cmp.Or(os.Getenv("_LIBCONTAINER_CONSOLE"), os.Getenv("_LIBCONTAINER_INITPIPE")))
	if err != nil {
		return errors.New("init is for the runtime's own use")
	}
	file := os.NewFile(uintptr(next-1), "filter")
	defer file.Close()
	if found, err := unix.FcntlInt(file.Fd(), unix.F_GET_SEALS, 0); err != nil || found&seals != seals {
		return errors.New("init was given no sealed filter")
	}
	program, err := readProgram(file)
	if err != nil {
		return err
	}
	return program.install()
}

func (p Program) install() error {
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
