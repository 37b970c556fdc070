package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"hardened/hooks/record"
	"os"
	"slices"
	"time"
)

const (
	maxBacklog = 4096
	retryDelay = time.Second
)

// neverDropped are the events that wait beyond maxBacklog. They are bounded, since nothing starts or pauses then.
var neverDropped = []record.Event{record.EventResume, record.EventKill, record.EventEnd, record.EventDelete}

// backlog holds, in order, the entries that the disk has not taken yet.
type backlog struct {
	// path is a copy on another filesystem, for the next monitor.
	path            string
	entries         []record.Entry
	lost            int
	isDue, isClosed bool
	// isUnsaved means that the copy lacks some entries, since its own filesystem was full.
	isUnsaved bool
}

// ReadBacklog returns the entries that wait in a file, which may be missing.
func ReadBacklog(path string) (entries []record.Entry) {
	content, _ := os.ReadFile(path)
	for line := range bytes.Lines(content) {
		var entry record.Entry
		if json.Unmarshal(line, &entry) == nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// UseBacklog names the file for entries that must wait, and takes over those that are there.
func (l *Log) UseBacklog(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.backlog.path = path
	l.backlog.entries = ReadBacklog(path)
}

// Note is Append for what has happened already, and so cannot be refused.
// After an error the entry waits, and is written before any other.
func (l *Log) Note(entry record.Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry = dated(entry)
	err := l.append(entry)
	if err != nil && !l.postpone(entry) {
		l.backlog.lost++
	}
	return err
}

// Queue is Append for a step that may go ahead while its entry waits. It fails only if the entry can do neither.
func (l *Log) Queue(entry record.Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry = dated(entry)
	if err := l.append(entry); err != nil && !l.postpone(entry) {
		return err
	}
	return nil
}

// postpone reports whether the backlog had room for the entry. The caller holds the lock.
func (l *Log) postpone(entry record.Entry) bool {
	b := &l.backlog
	l.retryLater()
	if len(b.entries) >= maxBacklog && !slices.Contains(neverDropped, entry.Event) {
		return false
	}
	b.entries = append(b.entries, entry)
	if !b.isUnsaved {
		b.save(os.O_APPEND, entry)
	}
	return true
}

func (b *backlog) save(how int, entries ...record.Entry) {
	file, err := os.OpenFile(b.path, os.O_WRONLY|os.O_CREATE|how, 0o600)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = json.NewEncoder(file).Encode(entries[i])
	}
	b.isUnsaved = errors.Join(err, file.Close()) != nil
}

func (l *Log) retryLater() {
	if l.backlog.isDue {
		return
	}
	l.backlog.isDue = true
	time.AfterFunc(retryDelay, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		b := &l.backlog
		b.isDue = false
		if b.isClosed || l.catchUp() == nil {
			return
		}
		if b.isUnsaved {
			b.save(os.O_TRUNC, b.entries...)
		}
		l.retryLater()
	})
}

// catchUp writes the backlog. The caller holds the lock.
func (l *Log) catchUp() error {
	b := &l.backlog
	for written := 0; len(b.entries) > 0; written++ {
		if _, err := l.add(b.entries[0]); err != nil {
			if written > 0 {
				b.save(os.O_TRUNC, b.entries...)
			}
			return err
		}
		b.entries = b.entries[1:]
		if len(b.entries) == 0 && b.lost > 0 {
			const note = "%d entries, none of them a kill or an end, were lost while the log could not be written"
			b.entries = []record.Entry{monitorNote(note, b.lost)}
			b.lost = 0
		} else if len(b.entries) == 0 {
			_ = os.Remove(b.path)
			b.isUnsaved = false
		}
	}
	return nil
}
