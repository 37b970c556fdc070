package linux

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Flock is flock(2), tried again after a signal. Closing the file lets go of the lock.
func Flock(file *os.File, how int) error {
	for {
		err := unix.Flock(int(file.Fd()), how)
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &os.PathError{Op: "lock", Path: file.Name(), Err: err}
		}
	}
}

// OpenLocked opens a file or a folder, and locks it as Flock does.
func OpenLocked(path string, how int) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := Flock(file, how); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
