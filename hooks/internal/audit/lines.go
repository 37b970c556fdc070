package audit

import (
	"bytes"
	"errors"
	"io"
	"os"
)

const blockSize = 64 << 10

// yieldBackward yields a file's lines, the newest first, but not one that is still being written.
// It first sets end to where that one begins. It reports whether to go on.
func yieldBackward(file *os.File, end *int64, yield func([]byte, error) bool) bool {
	start, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		yield(nil, err)
		return false
	}
	var (
		unread   []byte // what follows start, and has not been yielded
		foundEnd bool
	)
	for {
		cut := bytes.LastIndexByte(unread, '\n')
		if cut < 0 && start > 0 {
			// A long line doubles the block, so that it is not copied over and over.
			size := min(start, int64(max(blockSize, len(unread))))
			start -= size
			block := make([]byte, size, int(size)+len(unread))
			count, err := file.ReadAt(block, start)
			if err != nil && !errors.Is(err, io.EOF) { // the writer takes back a line that did not fit
				yield(nil, err)
				return false
			}
			unread = append(block[:count], unread...)
			continue
		}
		if !foundEnd {
			*end = start + int64(cut) + 1
			foundEnd = true
		} else if !yield(unread[cut+1:], nil) {
			return false
		}
		if cut < 0 {
			return true
		}
		unread = unread[:cut]
	}
}
