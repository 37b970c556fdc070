// Package sealed hands a value to another copy of our program, in a file that nothing can change.
// It cannot travel by path: that copy may already be among the workload's files.
package sealed

import (
	"encoding/json"
	"errors"
	"hardened/internal/linux"
	"io"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

const seals = unix.F_SEAL_SEAL | unix.F_SEAL_WRITE | unix.F_SEAL_GROW | unix.F_SEAL_SHRINK

// New returns a file that has a value as JSON.
func New(value any) (*os.File, error) {
	content, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return linux.SealedFile("hardened-sealed", content, seals)
}

// Read reads the value of an inherited file, and has execve close that file.
func Read(file *os.File, value any) error {
	if found, err := unix.FcntlInt(file.Fd(), unix.F_GET_SEALS, 0); err != nil || found&seals != seals {
		return errors.New("this process was given no sealed file")
	}
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETFD, unix.FD_CLOEXEC); err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	return json.NewDecoder(io.NewSectionReader(file, 0, math.MaxInt64)).Decode(value)
}
