package audit

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"math"
	"os"
)

const blockSize = 64 << 10

// visitor gets a line without its line break. An error ends the walk.
type visitor func(line []byte) error

var errEnough = errors.New("no more lines are wanted")

// sequenceOf yields the lines of a walk, and then its error if it has one.
func sequenceOf(walk func(visitor) error) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		err := walk(func(line []byte) error {
			if !yield(line, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

func after(file *os.File, offset int64) io.Reader {
	return io.NewSectionReader(file, offset, math.MaxInt64-offset)
}

// visitForward visits a file's lines from an offset on, but not one that is still being written.
func visitForward(file *os.File, offset int64, visit visitor) error {
	lines := bufio.NewReaderSize(after(file, offset), blockSize)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(line[:len(line)-1])
		}
		if err != nil {
			return err
		}
	}
}

// visitBackward visits a file's lines, the newest first, but not one that is still being written.
// It first sets end to where that one begins.
func visitBackward(file *os.File, end *int64, visit visitor) error {
	start, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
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
				return err
			}
			unread = append(block[:count], unread...)
			continue
		}
		if !foundEnd {
			*end = start + int64(cut) + 1
			foundEnd = true
		} else if err := visit(unread[cut+1:]); err != nil {
			return err
		}
		if cut < 0 {
			return nil
		}
		unread = unread[:cut]
	}
}
