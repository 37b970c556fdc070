package linux

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// ErrNotRegular is the error of [ReadRegular] for a folder, a device or a pipe.
var ErrNotRegular = errors.New("not a regular file")

// ReadRegular returns at most so many bytes from the start of a file. A pipe in its place cannot make it wait.
func ReadRegular(path string, most int64) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, ErrNotRegular
	}
	return io.ReadAll(io.LimitReader(file, most))
}
