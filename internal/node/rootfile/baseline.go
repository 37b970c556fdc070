package rootfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// ReadBaseline reads at most one byte past a limit, of a file that only root can have written.
func ReadBaseline(path string, limit int64) ([]byte, error) {
	if err := requireTrusted(path); errors.Is(err, fs.ErrNotExist) {
		// Not the system's words: Docker would take them to be about the container's own program.
		return nil, fmt.Errorf("the baseline %s is missing", path)
	} else if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("the baseline %s is not a regular file", path)
	}
	return io.ReadAll(io.LimitReader(file, limit+1))
}
