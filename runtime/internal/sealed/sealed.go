// Package sealed hands data to libcontainer's init in files that nothing can change.
// It cannot travel by path: on exec, init is already among the workload's files.
package sealed

import (
	"bytes"
	"cmp"
	"errors"
	"hardened/internal/linux"
	"io"
	"math"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const seals = unix.F_SEAL_SEAL | unix.F_SEAL_WRITE | unix.F_SEAL_GROW | unix.F_SEAL_SHRINK

// Place counts back from the end of init's ExtraFiles.
type Place int

// What init inherits.
const (
	Filter Place = 1 + iota
	Rlimits
)

// New returns a file with the given content.
func New(content []byte) (*os.File, error) {
	return linux.SealedFile("hardened-sealed", content, seals)
}

// Inherited is for init. The descriptor stays open until execve, so that no other can take
// its number: libcontainer closes its own before that, but only those above the extra files.
func Inherited(place Place) (*bytes.Reader, error) {
	// libcontainer's own descriptors follow the extra files, the console's first if there is one.
	next, err := strconv.Atoi(cmp.Or(os.Getenv("_LIBCONTAINER_CONSOLE"), os.Getenv("_LIBCONTAINER_INITPIPE")))
	if err != nil {
		return nil, errors.New("init is for the runtime's own use")
	}
	fd := next - int(place)
	if found, err := unix.FcntlInt(uintptr(fd), unix.F_GET_SEALS, 0); err != nil || found&seals != seals {
		return nil, errors.New("init was given no sealed file")
	}
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	file := os.NewFile(uintptr(copied), "sealed")
	defer file.Close()
	_, flagErr := unix.FcntlInt(uintptr(fd), unix.F_SETFD, unix.FD_CLOEXEC)
	content, err := io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
	return bytes.NewReader(content), errors.Join(flagErr, err)
}
