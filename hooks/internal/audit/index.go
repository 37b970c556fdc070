package audit

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hardened/internal/atomicfile"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"time"
)

const (
	// indexFolder has an index for each rotated file. It is a cache: whoever misses one makes it.
	indexFolder  = "index"
	indexVersion = 1
	// A row is a key and the offset of its line. A header of the same size comes before the rows, which are sorted.
	rowSize = keySize + 8
)

// index finds the lines of one rotated file.
type index struct {
	source io.ReaderAt
	rows   int
	err    error // of the first read that failed
}

func indexPath(logPath string) string {
	return filepath.Join(filepath.Dir(logPath), indexFolder, strings.TrimSuffix(filepath.Base(logPath), ".jsonl"))
}

// indexHeader ties an index to its file as it was, and shows if the index has been cut short.
func indexHeader(log fs.FileInfo, indexSize int64) (header []byte) {
	for _, field := range []int64{indexVersion, indexSize, log.Size(), log.ModTime().UnixNano()} {
		header = binary.BigEndian.AppendUint64(header, uint64(field))
	}
	return header
}

// withIndex calls a function with the index of a rotated file. It makes the index, unless one that fits is stored.
func withIndex(log *os.File, use func(*index)) error {
	info, err := log.Stat()
	if err != nil {
		return err
	}
	search := func(source io.ReaderAt, rows int) error {
		x := &index{source: source, rows: rows}
		use(x)
		return x.err
	}
	path := indexPath(log.Name())
	if stored, err := os.Open(path); err == nil {
		defer stored.Close()
		header := make([]byte, rowSize)
		_, _ = stored.ReadAt(header, 0)
		size, _ := stored.Seek(0, io.SeekEnd)
		if bytes.Equal(header, indexHeader(info, size)) {
			return search(stored, int(size/rowSize)-1)
		}
	}
	rows, err := rowsOf(log)
	if err != nil {
		return err
	}
	content := append(indexHeader(info, int64(len(rows)+1)*rowSize), bytes.Join(rows, nil)...)
	// A disk that is full or read-only must not keep the log from being read.
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	_ = atomicfile.WriteDurably(path, content, 0o600)
	return search(bytes.NewReader(content), len(rows))
}

func rowsOf(log *os.File) (rows [][]byte, err error) {
	var offset int64
	err = visitForward(log, 0, func(line []byte) error {
		for _, key := range keysOf(line) {
			rows = append(rows, binary.BigEndian.AppendUint64(fitted(string(key), keySize), uint64(offset)))
		}
		offset += int64(len(line)) + 1
		return nil
	})
	slices.SortFunc(rows, bytes.Compare)
	return rows, err
}

// read returns the rows from first up to end.
func (x *index) read(first, end int) []byte {
	rows := make([]byte, max(end-first, 0)*rowSize)
	if count, err := x.source.ReadAt(rows, int64(first+1)*rowSize); count < len(rows) && x.err == nil {
		x.err = fmt.Errorf("read an index of the audit log: %w", err)
	}
	return rows
}

// span bounds the rows whose keys begin with a prefix and are no less than from.
func (x *index) span(prefix, from Key) (first, end int) {
	keyAt := func(row int) Key { return Key(x.read(row, row+1)[:keySize]) }
	isPast := func(row int) bool { return !strings.HasPrefix(string(keyAt(row)), string(prefix)) }
	first = sort.Search(x.rows, func(row int) bool { return keyAt(row) >= from })
	if first == x.rows || isPast(first) {
		return first, first
	}
	return first, first + sort.Search(x.rows-first, func(i int) bool { return isPast(first + i) })
}

// offsets lists, in order, where the lines with any of the keys begin.
func (x *index) offsets(keys []Key) (offsets []int64) {
	for _, key := range keys {
		for row := range slices.Chunk(x.read(x.span(key, key)), rowSize) {
			offsets = append(offsets, int64(binary.BigEndian.Uint64(row[keySize:])))
		}
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

// visitIndexed visits those lines of a rotated file that have any of the keys.
func visitIndexed(log *os.File, keys []Key, inOrder func([]int64) iter.Seq2[int, int64], visit visitor) error {
	var offsets []int64
	err := withIndex(log, func(x *index) { offsets = x.offsets(append(slices.Clone(keys), damagedKey)) })
	if err != nil {
		return err
	}
	lines := bufio.NewReaderSize(nil, 2<<10)
	for _, offset := range inOrder(offsets) {
		lines.Reset(after(log, offset))
		line, err := lines.ReadBytes('\n')
		if err == nil {
			err = visit(line[:len(line)-1])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Indexer makes each rotated file's index before a reader needs it.
type Indexer struct {
	Dir string

	done []string
}

// CatchUp tries once to index each file that is new to it, and removes the indexes that have no file.
func (i *Indexer) CatchUp(ctx context.Context) error {
	rotated, err := rotatedFiles(i.Dir)
	if err != nil || slices.Equal(rotated, i.done) {
		return err
	}
	makeIndex := func(log *os.File) error { return withIndex(log, func(*index) {}) }
	wanted := map[string]bool{}
	for _, path := range slices.Backward(rotated) {
		if ctx.Err() != nil {
			return nil
		}
		wanted[indexPath(path)] = true
		if _, isDone := slices.BinarySearch(i.done, path); !isDone {
			err = errors.Join(err, withRotated(path, time.Time{}, makeIndex))
		}
	}
	i.done = rotated
	stored, _ := filepath.Glob(filepath.Join(i.Dir, indexFolder, "*"))
	for _, path := range stored {
		if !wanted[path] {
			_ = os.Remove(path)
		}
	}
	return err
}
