package audit

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Reader keeps a place in a log that grows and rotates. An error ends each of its sequences.
type Reader struct {
	Dir string
	// Since spares reading the rotated files that hold nothing so new.
	Since time.Time
	// Keys, if there are any, spare reading the lines of rotated files that have none of them.
	// The caller must still test each line that it gets.
	Keys []Key

	file   *os.File
	offset int64
	passed string // the newest rotated file that is behind us
}

// Backward yields the log's lines, the newest first. An error ends it. The keys are those of [Reader].
func Backward(dir string, keys ...Key) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		reader := Reader{Dir: dir, Keys: keys}
		defer reader.Close()
		reader.Backward()(yield)
	}
}

// Forward yields the lines after the reader's place, and moves it past them.
func (r *Reader) Forward() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		// In this order: once there is a later file, ours has all its lines.
		later, err := r.laterFiles()
		if err != nil {
			yield(nil, err)
			return
		}
		defer func() { later.close() }()
		for r.drain(yield) && len(later) > 0 {
			r.moveTo(later[0])
			later = later[1:]
			if r.usesIndex(r.file) {
				r.offset = math.MaxInt64 // a rotated file grows no more
				if !yieldIndexed(r.file, r.Keys, slices.All, yield) {
					return
				}
			}
		}
	}
}

// Backward yields all the lines of a new reader, the newest first, and leaves its place after that one.
// It reads no further back than it is asked to.
func (r *Reader) Backward() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		current, rotated, err := openCurrentAlone(r.Dir)
		if err != nil {
			yield(nil, err)
			return
		}
		if len(rotated) > 0 {
			r.passed = filepath.Base(rotated[len(rotated)-1])
		}
		r.moveTo(current)
		if current != nil && !yieldBackward(current, &r.offset, yield) {
			return
		}
		for _, path := range slices.Backward(rotated) {
			if !r.yieldRotated(path, yield) {
				return
			}
		}
	}
}

// yieldRotated goes backward through one file. It reports whether to go on.
func (r *Reader) yieldRotated(path string, yield func([]byte, error) bool) bool {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return true // it was retired meanwhile
	} else if err != nil {
		yield(nil, err)
		return false
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && isOlder(info, r.Since) {
		return true
	}
	if r.usesIndex(file) {
		return yieldIndexed(file, r.Keys, slices.Backward, yield)
	}
	return yieldBackward(file, new(int64), yield)
}

func (r *Reader) usesIndex(file *os.File) bool {
	return len(r.Keys) > 0 && filepath.Base(file.Name()) != currentName
}

// isOlder allows for a file's time, which comes from a coarser clock than its entries'.
func isOlder(file fs.FileInfo, since time.Time) bool {
	return file.ModTime().Add(time.Second).Before(since)
}

// laterFiles opens the files that the reader has not met yet, the oldest first.
func (r *Reader) laterFiles() (later openFiles, err error) {
	files, err := snapshot(r.Dir)
	if err != nil {
		return nil, err
	}
	var ours os.FileInfo
	if r.file != nil {
		ours, _ = r.file.Stat()
	}
	for _, file := range files {
		info, err := file.Stat()
		if err != nil {
			files.close()
			return nil, err
		}
		isBehind := os.SameFile(info, ours)
		if name := filepath.Base(file.Name()); name != currentName {
			isBehind = isBehind || name <= r.passed || isOlder(info, r.Since)
			r.passed = max(r.passed, name)
		}
		if isBehind {
			_ = file.Close()
		} else {
			later = append(later, file)
		}
	}
	return later, nil
}

func (r *Reader) moveTo(file *os.File) {
	r.Close()
	r.file, r.offset = file, 0
}

// drain leaves a line that is still being written for the next time. It reports whether to go on.
func (r *Reader) drain(yield func([]byte, error) bool) bool {
	if r.file == nil {
		return true
	}
	rest := bufio.NewReaderSize(io.NewSectionReader(r.file, r.offset, math.MaxInt64-r.offset), 64<<10)
	for {
		line, err := rest.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return true
		} else if err != nil {
			yield(nil, err)
			return false
		}
		r.offset += int64(len(line))
		if !yield(line[:len(line)-1], nil) {
			return false
		}
	}
}

// Close lets go of the file that the reader is in.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close()
	}
}
