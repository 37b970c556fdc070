package inside

import (
	"bytes"
	"errors"
	"hardened/sandbox/internal/files"
	"hardened/sandbox/internal/wire"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// The files of /proc and /sys claim a size of nothing or of one page. So a small file is read before it is described.
const (
	smallFile     = 64 << 10
	maxUnmeasured = 4 << 20
)

func checkRegular(info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return syscall.EISDIR
	case !info.Mode().IsRegular():
		return refusal{syscall.EINVAL, "it is a device, a pipe or a socket"}
	}
	return nil
}

// openRegular looks first, since opening a pipe or a device has effects. It does not wait if one has taken its place.
func openRegular(path string, flags int) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if err := checkRegular(info); err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(path, flags|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	if info, err = file.Stat(); err == nil {
		err = checkRegular(info)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func (s *server) read(path string) error {
	file, info, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	described := s.describe(path, info)
	var content io.Reader = file
	if described.Size <= smallFile {
		all, err := readUnmeasured(file)
		if err != nil {
			return err
		}
		described.Size = int64(len(all))
		content = bytes.NewReader(all)
	}
	if err := s.send(files.Reply{File: described}); err != nil {
		return err
	}
	return s.sendContent(content, described.Size)
}

func readUnmeasured(file io.Reader) ([]byte, error) {
	all, err := io.ReadAll(io.LimitReader(file, maxUnmeasured+1))
	if len(all) > maxUnmeasured {
		return nil, refusal{syscall.EFBIG, "it is much longer than its size says; copy it to an ordinary file first"}
	}
	return all, err
}

func (s *server) sendContent(content io.Reader, size int64) error {
	buffer := make([]byte, min(size, files.ChunkSize))
	for size > 0 {
		n, err := content.Read(buffer[:min(size, files.ChunkSize)])
		if errors.Is(err, io.EOF) {
			return refusal{syscall.EBUSY, "it became shorter while it was read"}
		} else if err != nil {
			return err
		}
		if err := wire.Write(s.out, nil, buffer[:n]); err != nil {
			return err
		}
		size -= int64(n)
	}
	return nil
}
