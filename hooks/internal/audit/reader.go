package audit

import (
	"bufio"
	"errors"
	"io"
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

	file   *os.File
	offset int64
	passed string // the newest rotated file that is behind us
}

// Backward yields the log's lines, the newest first. An error ends it.
func Backward(dir string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		reader := Reader{Dir: dir}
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
		}
	}
}

// Backward yields all the lines of a new reader, the newest first, and leaves its place after that one.
func (r *Reader) Backward() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		files, err := r.laterFiles()
		if err != nil {
			yield(nil, err)
			return
		}
		if len(files) == 0 {
			return
		}
		defer files[:len(files)-1].close()
		r.moveTo(files[len(files)-1])
		for _, file := range slices.Backward(files) {
			lines, err := wholeLines(file)
			if err != nil {
				yield(nil, err)
				return
			}
			if file == r.file {
				for _, line := range lines {
					r.offset += int64(len(line)) + 1
				}
			}
			for _, line := range slices.Backward(lines) {
				if !yield(line, nil) {
					return
				}
			}
		}
	}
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
			// A file's time comes from a coarser clock than its entries'.
			isBehind = isBehind || name <= r.passed || info.ModTime().Add(time.Second).Before(r.Since)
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
