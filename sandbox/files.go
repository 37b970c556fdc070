package sandbox

import (
	"context"
	"errors"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/registry"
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
	return s.use(context.Background(), id, func(_ context.Context, e *registry.Entry) error {
		if instance.HasEnded(e) {
			return errkind.Ended.Errorf("the sandbox has ended, and none is restarted; create another")
		}
		return fileError(name, e.Files().Put(name, whole))
	})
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
	err = s.use(context.Background(), id, func(_ context.Context, e *registry.Entry) error {
		if profile := e.Profile(); profile.Output.Filter {
			return errkind.Forbidden.Errorf(
				"the profile %s filters all that leaves a sandbox, and a file would pass no filter", profile.Name)
		}
		content, err = e.Files().Open(name, MaxFileSize)
		return fileError(name, err)
	})
	return content, err
}

// nameOf only spares the caller a vaguer error. It is the working folder's own handle that cannot be left.
func nameOf(asked string) (string, error) {
	name := strings.TrimPrefix(path.Clean(asked), WorkDir+"/")
	switch {
	case name == "." || name == WorkDir || strings.HasSuffix(asked, "/") || strings.Contains(name, "\x00"):
		return "", errkind.Invalid.Errorf(`%.64q is not the path of a file, such as "src/main.py"`, asked)
	case len(name) > maxPathSize || strings.Count(name, "/") >= maxPathDepth:
		return "", errkind.Invalid.Errorf("a path may have at most %d bytes and %d parts", maxPathSize, maxPathDepth)
	case !filepath.IsLocal(name):
		return "", errkind.Forbidden.Errorf(
			"%.64q is outside %s, which is all that the file calls reach", asked, WorkDir)
	}
	return name, nil
}

func fileError(name string, err error) error {
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil, errors.As(err, new(errkind.Kind)):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return errkind.NotFound.Errorf("the sandbox has no file %q", name)
	case errno == syscall.ENOSPC:
		return errkind.TooLarge.Errorf("%q does not fit into the sandbox's scratch space", name)
	case errors.Is(err, fs.ErrPermission):
		return errkind.Forbidden.Errorf("the sandbox's user has no permission for %q", name)
	case !isErrno: // os.Root does not export its error
		return errkind.Forbidden.Errorf("%q goes through a link that is absolute, or leads out of %s", name, WorkDir)
	}
	return errkind.Invalid.Errorf("%q: %v", name, errno)
}
