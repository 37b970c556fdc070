package sandbox

import (
	"context"
	"errors"
	"hardened/sandbox/internal/workdir"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	maxPathSize  = 1024
	maxPathDepth = 16
)

// PutFile writes an executable file, and the folders above it. The path is in [WorkDir], or relative to it.
func (s *Service) PutFile(id, path string, content io.Reader) error {
	name, err := nameOf(path)
	if err != nil {
		return err
	}
	// A slow sender must not hold the sandbox up.
	whole, err := io.ReadAll(io.LimitReader(content, MaxFileSize+1))
	if err != nil {
		return err
	}
	if len(whole) > MaxFileSize {
		return tooLarge("a file", MaxFileSize)
	}
	return s.use(context.Background(), id, func(_ context.Context, held *session) error {
		if held.HasEnded() {
			return errorf(ErrEnded, "the sandbox has ended, and none is restarted; create another")
		}
		return held.put(name, whole)
	})
}

// put bounds the files that the service's own memory is charged for. One that is replaced or removed frees its place.
func (held *session) put(name string, content []byte) error {
	held.putting.Lock()
	defer held.putting.Unlock()
	isNew := !held.Files.Has(name)
	if isNew && held.puts >= MaxFiles && held.Files.Count() >= MaxFiles {
		return errorf(ErrTooLarge, "at most %d files can be put into one sandbox; remove some", MaxFiles)
	}
	if isNew { // even if it fails, it may leave folders
		held.puts++
	}
	return fileError(name, held.Files.Write(name, content))
}

// GetFile reads a regular file, by a path as for PutFile.
func (s *Service) GetFile(id, path string) ([]byte, error) {
	content, err := s.OpenFile(id, path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// OpenFile is like GetFile, but holds none of the file in memory. The caller closes it.
func (s *Service) OpenFile(id, path string) (content io.ReadCloser, err error) {
	name, err := nameOf(path)
	if err != nil {
		return nil, err
	}
	err = s.use(context.Background(), id, func(_ context.Context, held *session) error {
		if held.Profile.Output.Filter {
			return errorf(ErrForbidden, "the profile %s filters all that leaves a sandbox, and a file would pass no filter", held.Profile.Name)
		}
		content, err = held.Files.Open(name, MaxFileSize)
		return fileError(name, err)
	})
	return content, err
}

// nameOf only spares the caller a vaguer error. It is the working folder's own handle that cannot be left.
func nameOf(asked string) (string, error) {
	name := strings.TrimPrefix(path.Clean(asked), WorkDir+"/")
	switch {
	case name == "." || name == WorkDir || strings.HasSuffix(asked, "/") || strings.Contains(name, "\x00"):
		return "", errorf(ErrInvalid, `%.64q is not the path of a file, such as "src/main.py"`, asked)
	case len(name) > maxPathSize || strings.Count(name, "/") >= maxPathDepth:
		return "", errorf(ErrInvalid, "a path may have at most %d bytes and %d parts", maxPathSize, maxPathDepth)
	case !filepath.IsLocal(name):
		return "", errorf(ErrForbidden, "%.64q is outside %s, which is all that the file calls reach", asked, WorkDir)
	}
	return name, nil
}

func fileError(name string, err error) error {
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, workdir.ErrTooLarge):
		return tooLarge("a file", MaxFileSize)
	case errors.Is(err, workdir.ErrNotRegular):
		return errorf(ErrInvalid, "%q is not a regular file", name)
	case errors.Is(err, fs.ErrNotExist):
		return errorf(ErrNotFound, "the sandbox has no file %q", name)
	case errno == syscall.ENOSPC:
		return errorf(ErrTooLarge, "%q does not fit into the sandbox's scratch space", name)
	case errors.Is(err, fs.ErrPermission):
		return errorf(ErrForbidden, "the sandbox's user has no permission for %q", name)
	case !isErrno: // os.Root does not export its error
		return errorf(ErrForbidden, "%q goes through a link that is absolute, or leads out of %s", name, WorkDir)
	}
	return errorf(ErrInvalid, "%q: %v", name, errno)
}
