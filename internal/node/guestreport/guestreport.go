// Package guestreport is the page of counters in which the monitor reads what a container's gVisor kernel has reported.
// It has a fixed size and only ever counts up, so no flood fills it, and a new monitor finds in it all that the last
// one missed.
package guestreport

import (
	"encoding/binary"
	"fmt"
	"hardened/internal/linux"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// MaxCalls is above the number of any call that is counted.
const MaxCalls = 512

// The page is 64-bit words: these two, and then a count for each call.
const (
	versionWord = iota
	statusWord
	firstCallWord

	version  = 1
	wordSize = 8
	size     = (firstCallWord + MaxCalls) * wordSize
)

// New returns an empty page, in memory.
func New() (*os.File, error) {
	page := make([]byte, size)
	binary.LittleEndian.PutUint64(page[versionWord*wordSize:], version)
	return linux.SealedFile("hardened-tally", page, unix.F_SEAL_SEAL|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK)
}

func put(page io.WriterAt, word int, value uint64) error {
	_, err := page.WriteAt(binary.LittleEndian.AppendUint64(nil, value), int64(word*wordSize))
	return err
}

// Writer is a page's only one.
type Writer struct {
	Page  io.WriterAt
	calls [MaxCalls]uint64
}

// Count counts a call whose number is below [MaxCalls].
func (w *Writer) Count(number int) error {
	w.calls[number]++
	return put(w.Page, firstCallWord+number, w.calls[number])
}

// SetStatus says how the workload's first process ended.
func (w *Writer) SetStatus(status syscall.WaitStatus) error {
	return put(w.Page, statusWord, uint64(status))
}

// Report is what a page says. It is written inside the container, so any value may be a lie.
type Report struct {
	Status syscall.WaitStatus
	// Calls are the counts, by number.
	Calls [MaxCalls]uint64
}

// Read reads a page.
func Read(page io.ReaderAt) (Report, error) {
	words := make([]uint64, size/wordSize)
	if err := binary.Read(io.NewSectionReader(page, 0, size), binary.LittleEndian, words); err != nil {
		return Report{}, err
	}
	if words[versionWord] != version {
		return Report{}, fmt.Errorf("it has version %d, and this release reads version %d", words[versionWord], version)
	}
	return Report{syscall.WaitStatus(words[statusWord]), [MaxCalls]uint64(words[firstCallWord:])}, nil
}
