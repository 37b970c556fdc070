package audit

import (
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
	return sequenceOf(func(visit visitor) error {
		reader := Reader{Dir: dir, Keys: keys}
		defer reader.Close()
		return reader.walkBackward(visit)
	})
}

// Forward yields the lines after the reader's place, and moves it past them.
func (r *Reader) Forward() iter.Seq2[[]byte, error] { return sequenceOf(r.walkForward) }

func (r *Reader) walkForward(visit visitor) error {
	// In this order: once there is a later file, ours has all its lines.
	later, err := r.laterFiles()
	if err != nil {
		return err
	}
	defer func() { later.close() }()
	if r.file != nil {
		err = r.drain(visit)
	}
	for err == nil && len(later) > 0 {
		r.moveTo(later[0])
		later = later[1:]
		if r.usesIndex(r.file) {
			r.offset = math.MaxInt64 // a rotated file grows no more
			err = visitIndexed(r.file, r.Keys, slices.All, visit)
		} else {
			err = r.drain(visit)
		}
	}
	return err
}

// Backward yields all the lines of a new reader, the newest first, and leaves its place after that one.
// It reads no further back than it is asked to.
func (r *Reader) Backward() iter.Seq2[[]byte, error] { return sequenceOf(r.walkBackward) }

func (r *Reader) walkBackward(visit visitor) error {
	current, rotated, err := openCurrentAlone(r.Dir)
	if len(rotated) > 0 {
		r.passed = filepath.Base(rotated[len(rotated)-1])
	}
	r.moveTo(current)
	if current != nil {
		err = visitBackward(current, &r.offset, visit)
	}
	for i := len(rotated) - 1; i >= 0 && err == nil; i-- {
		err = withRotated(rotated[i], r.Since, func(file *os.File) error {
			if r.usesIndex(file) {
				return visitIndexed(file, r.Keys, slices.Backward, visit)
			}
			return visitBackward(file, new(int64), visit)
		})
	}
	return err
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
	ours, _ := r.file.Stat() // nil for a new reader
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

// drain leaves a line that is still being written for the next time.
func (r *Reader) drain(visit visitor) error {
	return visitForward(r.file, r.offset, func(line []byte) error {
		r.offset += int64(len(line)) + 1
		return visit(line)
	})
}

// Close lets go of the file that the reader is in.
func (r *Reader) Close() { _ = r.file.Close() }
