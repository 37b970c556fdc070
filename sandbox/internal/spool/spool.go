// Package spool keeps what is on its way from or to a caller out of the service's memory, however slow the caller is.
package spool

import (
	"bytes"
	"fmt"
	"hardened/sandbox/internal/cache"
	"hardened/sandbox/internal/errkind"
	"io"
	"net/http"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// Small is the size up to which a message needs neither a file nor a reservation.
	Small = 256 << 10
	// MaxSize bounds a buffer's file. It has room for the largest result, with every byte escaped.
	MaxSize = 256 << 20
	// diskReserve is left free for the audit log, which is mostly on the same disk.
	diskReserve = 256 << 20
)

// ErrFull means that a buffer, or the disk, takes no more.
var ErrFull = errkind.Kind(http.StatusInsufficientStorage).Errorf("there is no room in %s", cache.Dir)

// dir is a variable for the tests' sake.
var dir = cache.Dir

// Create makes a buffer's file. A process that can open none replaces it, before its first buffer.
var Create = func() (File, error) {
	file, err := CreateUnnamed()
	if err != nil {
		return nil, err
	}
	return file, nil
}

// File is what a buffer needs of one.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Fd() uintptr
}

// Buffer is a queue of bytes, of which all but the first few are in a file with no name.
// The zero value is empty, and safe for concurrent use. Its user closes it.
type Buffer struct {
	mu     sync.Mutex
	memory bytes.Buffer
	// file is a ring of MaxSize bytes. It holds those from start to end, which come after the ones in memory.
	file       File
	start, end int64
}

// Len counts the bytes that have not been read.
func (b *Buffer) Len() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return int64(b.memory.Len()) + b.end - b.start
}

// Write adds all of its bytes or none, and never waits for a reader.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.start == b.end && b.memory.Len()+len(p) <= Small {
		return b.memory.Write(p)
	}
	if err := b.makeRoom(int64(len(p))); err != nil {
		return 0, err
	}
	at := b.end % MaxSize
	beforeWrap := min(int64(len(p)), MaxSize-at)
	if _, err := b.file.WriteAt(p[:beforeWrap], at); err != nil {
		return 0, err
	}
	if _, err := b.file.WriteAt(p[beforeWrap:], 0); err != nil {
		return 0, err
	}
	b.end += int64(len(p))
	return len(p), nil
}

func (b *Buffer) makeRoom(size int64) (err error) {
	if b.file == nil {
		if b.file, err = Create(); err != nil {
			return fmt.Errorf("make a file for a large message: %w", err)
		}
	}
	var disk unix.Statfs_t
	if err := unix.Fstatfs(int(b.file.Fd()), &disk); err != nil {
		return os.NewSyscallError("fstatfs", err)
	}
	if b.end-b.start+size > MaxSize || int64(disk.Bavail)*disk.Bsize-size < diskReserve {
		return ErrFull
	}
	return nil
}

// CreateUnnamed does without O_TMPFILE, which overlayfs lacks before Linux 6.10.
func CreateUnnamed() (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "spool")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// Read returns [io.EOF] while the buffer is empty.
func (b *Buffer) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.memory.Len() > 0 || b.start == b.end {
		return b.memory.Read(p)
	}
	at := b.start % MaxSize
	count, err := b.file.ReadAt(p[:min(int64(len(p)), b.end-b.start, MaxSize-at)], at)
	b.start += int64(count)
	if b.start == b.end { // so that the file stays short while its reader keeps up
		b.start, b.end = 0, 0
	}
	return count, err
}

// Bytes empties the buffer into memory, for a caller that has made a reservation.
func (b *Buffer) Bytes() ([]byte, error) {
	content := make([]byte, b.Len())
	_, err := io.ReadFull(b, content)
	return content, err
}

// Close frees the memory and the file. It may be called again.
func (b *Buffer) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.file != nil {
		_ = b.file.Close()
	}
	b.memory, b.file, b.start, b.end = bytes.Buffer{}, nil, 0, 0
}
