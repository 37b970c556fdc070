package rootfile

import (
	"errors"
	"fmt"
	"hardened/internal/linux"
	"io/fs"
)

// ReadBaseline reads at most one byte past a limit, of a file that only root can have written.
func ReadBaseline(path string, limit int64) (content []byte, err error) {
	if err = requireTrusted(path); err == nil {
		content, err = linux.ReadRegular(path, limit+1)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// Not the system's words: Docker would take them to be about the container's own program.
		return nil, fmt.Errorf("the baseline %s is missing", path)
	case errors.Is(err, linux.ErrNotRegular):
		return nil, fmt.Errorf("the baseline %s is %w", path, err)
	}
	return content, err
}
