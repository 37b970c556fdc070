package audit

import (
	"bytes"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/policy"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// syncDelay is how much a power cut can lose. Waiting for the disk would double a container's start.
const syncDelay = time.Second

// Log appends to the audit log. A node has one writer, the monitor.
type Log struct {
	dir string

	mu        sync.Mutex
	fileSize  int64
	keptFiles int
	file      *os.File
	size      int64
	head      Head
	unsynced  bool
	tap       func(record.Entry)
	backlog   backlog
}

// Open continues the log in a folder, or begins one. After an error the log can still be used,
// and tries again at each entry.
func Open(dir string) (*Log, error) {
	log := &Log{dir: dir, fileSize: policy.DefaultAuditFileSize, keptFiles: policy.DefaultAuditFiles}
	return log, log.open()
}

func (l *Log) open() error {
	if err := errors.Join(os.MkdirAll(l.dir, 0o700), l.findHead()); err != nil {
		return err
	}
	if err := l.openCurrent(); err != nil {
		return err
	}
	err := l.dropTornTail()
	if err != nil {
		l.closeFile()
	}
	return err
}

func (l *Log) closeFile() {
	_ = l.file.Close()
	l.file = nil
}

// findHead passes over damaged lines. They stay where they are, for Verify to report.
func (l *Log) findHead() error {
	for line, err := range Backward(l.dir) {
		if err != nil {
			return err
		}
		if entry, err := unseal(line); err == nil {
			l.head = Head{entry.Sequence, entry.Hash}
			break
		}
	}
	return nil
}

func (l *Log) openCurrent() error {
	file, err := os.OpenFile(filepath.Join(l.dir, currentName), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	l.file, l.size = file, size
	return nil
}

// dropTornTail moves what a crash left of the last line into an entry of its own.
func (l *Log) dropTornTail() error {
	content, err := io.ReadAll(io.NewSectionReader(l.file, 0, l.size))
	whole := bytes.LastIndexByte(content, '\n') + 1
	if err != nil || whole == len(content) {
		return err
	}
	if err := l.file.Truncate(int64(whole)); err != nil {
		return err
	}
	l.size = int64(whole)
	_, err = l.write(monitorNote("the last entry was cut short; it began %.4096q", content[whole:]))
	return err
}

// Tap has each later entry passed to a function, which must not wait. It also gets those that could
// not be written, without a sequence or a hash, so that a full disk silences no alarm.
func (l *Log) Tap(tap func(record.Entry)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tap = tap
}

// Append numbers, dates and chains an entry, and writes it whole or not at all.
func (l *Log) Append(entry record.Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.append(dated(entry))
}

func (l *Log) append(entry record.Entry) error {
	err := l.catchUp()
	if err == nil {
		entry, err = l.add(entry)
	}
	if l.tap != nil {
		l.tap(entry)
	}
	return err
}

func (l *Log) add(entry record.Entry) (record.Entry, error) {
	if l.file == nil {
		if err := l.open(); err != nil {
			return entry, fmt.Errorf("open the audit log: %w", err)
		}
	}
	if err := l.rotateIfFull(); err != nil {
		return entry, fmt.Errorf("rotate the audit log: %w", err)
	}
	return l.write(entry)
}

func dated(entry record.Entry) record.Entry {
	entry.Version = record.Version
	entry.Time = time.Now().UTC()
	return entry
}

func monitorNote(format string, args ...any) record.Entry {
	return dated(record.Entry{Event: record.EventMonitor, Note: fmt.Sprintf(format, args...)})
}

// write returns the entry with its place in the chain, if it got one. The caller holds the lock.
func (l *Log) write(entry record.Entry) (record.Entry, error) {
	chained := entry
	chained.Sequence, chained.Previous = l.head.Sequence+1, l.head.Hash
	line, hash, err := seal(chained)
	if err != nil {
		return entry, err
	}
	if _, err := l.file.Write(line); err != nil {
		if l.file.Truncate(l.size) != nil {
			l.closeFile() // opening it anew drops what was written of the line
		}
		return entry, fmt.Errorf("write the audit log: %w", err)
	}
	chained.Hash = hash
	l.size += int64(len(line))
	l.head = Head{chained.Sequence, hash}
	if !l.unsynced {
		l.unsynced = true
		time.AfterFunc(syncDelay, func() { l.Sync() })
	}
	return chained, nil
}

// Sync waits for the disk, and returns a head that a power cut will not take back.
func (l *Log) Sync() Head {
	l.mu.Lock()
	file, head := l.file, l.head
	l.unsynced = false
	l.mu.Unlock()
	_ = file.Sync() // without the lock, so that no container waits for the disk
	return head
}

// Close waits for the disk.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.backlog.isClosed = true
	return errors.Join(l.file.Sync(), l.file.Close())
}
