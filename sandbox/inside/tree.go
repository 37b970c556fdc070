package inside

import (
	"errors"
	"hardened/sandbox/internal/files"
	"hardened/sandbox/internal/lasting"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// sendFolder follows a last link.
func (s *server) sendFolder(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return syscall.ENOTDIR
	}
	return s.send(files.Reply{File: s.describe(path, info)})
}

// list leaves the order and the bounds to the client, which closes the connection when it has had enough.
func (s *server) list(path string, depth int) error {
	if err := s.sendFolder(path); err != nil {
		return err
	}
	if err := s.listBelow(path, depth); err != nil {
		return err
	}
	return s.send(files.Reply{})
}

func (s *server) listBelow(folder string, depth int) error {
	return eachEntry(folder, func(entry fs.DirEntry) error {
		file, err := s.stat(filepath.Join(folder, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.send(files.Reply{File: file}); err != nil || file.Kind != lasting.Folder || depth <= 1 {
			return err
		}
		return unlessOutOfReach(s.listBelow(file.Path, depth-1))
	})
}

// unlessOutOfReach drops the error of a folder that is closed to the user, or has just been removed or replaced.
func unlessOutOfReach(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// eachEntry takes little memory, however large the folder is.
func eachEntry(path string, visit func(fs.DirEntry) error) error {
	folder, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer folder.Close()
	for {
		entries, err := folder.ReadDir(256)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := visit(entry); err != nil {
				return err
			}
		}
	}
}

func makeParents(path string) error { return os.MkdirAll(filepath.Dir(path), 0o755) }

func (s *server) makeFolder(path string, mode *uint32) error {
	if err := makeParents(path); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	if mode != nil {
		if err := syscall.Chmod(path, *mode); err != nil {
			return err
		}
	}
	return s.sendFile(path)
}

func (s *server) makeLink(path, target string) error {
	if err := makeParents(path); err != nil {
		return err
	}
	if err := os.Symlink(target, path); err != nil {
		return err
	}
	return s.sendFile(path)
}

func (s *server) move(from, to string) error {
	if _, err := os.Lstat(from); err != nil {
		return err
	}
	if err := makeParents(to); err != nil {
		return err
	}
	if err := syscall.Rename(from, to); errors.Is(err, syscall.EXDEV) {
		return refusal{syscall.EXDEV, "they are on different filesystems; run mv in the sandbox"}
	} else if err != nil {
		return err
	}
	return s.sendFile(to)
}

func (s *server) remove(path string) error {
	if path == "/" {
		return refusal{syscall.EINVAL, "it is the root folder"}
	}
	if _, err := os.Lstat(path); err != nil {
		return err
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return s.send(files.Reply{})
}
