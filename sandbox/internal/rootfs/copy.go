package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// CopyPublic copies links as they are, and of the rest what any user may read.
// A package manager may be at work there, so what has gone since it was listed is left out.
func CopyPublic(to, from string) error {
	// Every step goes by this handle, and so sees one file, whatever takes its name meanwhile.
	handle, err := os.OpenFile(from, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err == nil {
		defer handle.Close()
		err = copyOpened(to, handle)
	}
	if err != nil && !hasGone(err) {
		return fmt.Errorf("copy %s: %w", from, err)
	}
	return nil
}

func hasGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ESTALE)
}

func copyOpened(to string, handle *os.File) error {
	const othersMayRead, othersMayEnter = 0o004, 0o001
	info, err := handle.Stat()
	switch {
	case err != nil || info.Mode()&othersMayRead == 0:
		return err
	case info.Mode().Type() == fs.ModeSymlink:
		link := make([]byte, unix.PathMax)
		length, err := unix.Readlinkat(int(handle.Fd()), "", link)
		if err != nil {
			return err
		}
		return os.Symlink(string(link[:length]), to)
	case info.Mode().IsRegular():
		content, err := os.ReadFile(pathOf(handle))
		if err != nil {
			return err
		}
		return errors.Join(writePublic(to, content), os.Chmod(to, 0o644|info.Mode()&0o111))
	case info.IsDir() && info.Mode()&othersMayEnter != 0:
		return copyFolder(to, pathOf(handle), info.Mode().Perm())
	}
	return nil
}

func copyFolder(to, from string, mode fs.FileMode) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := makeFolder(to, mode); err != nil {
		return err
	}
	// A name that is replaced during the listing can be in it twice.
	for _, entry := range slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }) {
		if err := CopyPublic(filepath.Join(to, entry.Name()), filepath.Join(from, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func pathOf(handle *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", handle.Fd()) }
