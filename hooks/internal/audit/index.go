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
	"math"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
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
	source interface {
		io.ReaderAt
		io.Closer
	}
	rows int
	err  error // of the first read that failed
}

type unsaved struct{ *bytes.Reader }

func (unsaved) Close() error { return nil }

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

// openIndex makes the index of a rotated file, unless one that fits is stored.
func openIndex(log *os.File) (*index, error) {
	info, err := log.Stat()
	if err != nil {
		return nil, err
	}
	path := indexPath(log.Name())
	if stored, err := os.Open(path); err == nil {
		header := make([]byte, rowSize)
		_, _ = stored.ReadAt(header, 0)
		size, _ := stored.Seek(0, io.SeekEnd)
		if bytes.Equal(header, indexHeader(info, size)) {
			return &index{source: stored, rows: int(size/rowSize) - 1}, nil
		}
		_ = stored.Close()
	}
	rows, err := rowsOf(log)
	if err != nil {
		return nil, err
	}
	content := append(indexHeader(info, int64(len(rows)+1)*rowSize), bytes.Join(rows, nil)...)
	// A disk that is full or read-only must not keep the log from being read.
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	_ = atomicfile.WriteDurably(path, content, 0o600)
	return &index{source: unsaved{bytes.NewReader(content)}, rows: len(rows)}, nil
}

func rowsOf(log *os.File) (rows [][]byte, err error) {
	lines := bufio.NewReaderSize(io.NewSectionReader(log, 0, math.MaxInt64), blockSize)
	for offset := 0; ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			slices.SortFunc(rows, bytes.Compare)
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		for _, key := range keysOf(line) {
			rows = append(rows, binary.BigEndian.AppendUint64(fitted(string(key), keySize), uint64(offset)))
		}
		offset += len(line)
	}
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

// yieldIndexed yields those lines of a rotated file that have any of the keys. It reports whether to go on.
func yieldIndexed(
	log *os.File, keys []Key, inOrder func([]int64) iter.Seq2[int, int64], yield func([]byte, error) bool,
) bool {
	x, err := openIndex(log)
	if err != nil {
		yield(nil, err)
		return false
	}
	defer x.source.Close()
	offsets := x.offsets(append(slices.Clone(keys), damagedKey))
	if x.err != nil {
		yield(nil, x.err)
		return false
	}
	lines := bufio.NewReaderSize(nil, 2<<10)
	for _, offset := range inOrder(offsets) {
		lines.Reset(io.NewSectionReader(log, offset, math.MaxInt64-offset))
		line, err := lines.ReadBytes('\n')
		if !yield(bytes.TrimSuffix(line, []byte("\n")), err) || err != nil {
			return false
		}
	}
	return true
}

// withIndex calls a function with the index of a rotated file, unless that has been retired.
func withIndex(path string, use func(*index)) error {
	log, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer log.Close()
	x, err := openIndex(log)
	if err != nil {
		return err
	}
	defer x.source.Close()
	use(x)
	return x.err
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
	wanted := map[string]bool{}
	for _, path := range slices.Backward(rotated) {
		if ctx.Err() != nil {
			return nil
		}
		wanted[indexPath(path)] = true
		if _, isDone := slices.BinarySearch(i.done, path); !isDone {
			err = errors.Join(err, withIndex(path, func(*index) {}))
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
