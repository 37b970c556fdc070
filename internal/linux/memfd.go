package linux

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Memfd is memfd_create(2), for a descriptor that is closed on exec.
func Memfd(name string, flags int) (int, error) {
	fd, err := unix.MemfdCreate(name, flags|unix.MFD_CLOEXEC)
	return fd, os.NewSyscallError("memfd_create", err)
}

// MemoryFile returns an empty file in memory, which takes no seals.
func MemoryFile(name string) (*os.File, error) {
	fd, err := Memfd(name, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// SealedFile returns a file in memory with the given content and F_SEAL flags.
func SealedFile(name string, content []byte, seals int) (*os.File, error) {
	fd, err := Memfd(name, unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), name)
	_, err = file.WriteAt(content, 0)
	if err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, seals)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("seal %s: %w", name, err), file.Close())
	}
	return file, nil
}
