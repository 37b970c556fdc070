package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hardened/hooks/record"
	"os"
	"time"
)

const (
	// maxBacklog does not hold for kills and ends. Those are bounded, since nothing starts while there is a backlog.
	maxBacklog = 4096
	retryDelay = time.Second
)

// backlog holds, in order, the entries that the disk has not taken yet.
type backlog struct {
	// path is a copy on another filesystem, for the next monitor.
	path            string
	entries         []record.Entry
	lost            int
	isDue, isClosed bool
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
	l.backlog.path, l.backlog.entries = path, ReadBacklog(path)
}

// Note is Append for what has happened already, and so cannot be refused. After an error the entry waits, and is written before any other.
func (l *Log) Note(entry record.Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry = dated(entry)
	err := l.append(entry)
	if err != nil {
		l.backlog.add(entry)
		l.retryLater()
	}
	return err
}

func (b *backlog) add(entry record.Entry) {
	if len(b.entries) >= maxBacklog && entry.Event != record.EventKill && entry.Event != record.EventEnd {
		b.lost++
		return
	}
	b.entries = append(b.entries, entry)
	b.save(os.O_APPEND, entry)
}

func (b *backlog) save(how int, entries ...record.Entry) {
	file, err := os.OpenFile(b.path, os.O_WRONLY|os.O_CREATE|how, 0o600)
	if err != nil {
		return // they are in memory
	}
	defer file.Close()
	for _, entry := range entries {
		_ = json.NewEncoder(file).Encode(entry)
	}
}

func (l *Log) retryLater() {
	if l.backlog.isDue {
		return
	}
	l.backlog.isDue = true
	time.AfterFunc(retryDelay, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.backlog.isDue = false; !l.backlog.isClosed && l.catchUp() != nil {
			l.retryLater()
		}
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
		if b.entries = b.entries[1:]; len(b.entries) == 0 && b.lost > 0 {
			note := fmt.Sprintf("%d entries, none of them a kill or an end, were lost while the log could not be written", b.lost)
			b.entries, b.lost = []record.Entry{dated(record.Entry{Event: record.EventMonitor, Note: note})}, 0
		} else if len(b.entries) == 0 {
			_ = os.Remove(b.path)
		}
	}
	return nil
}
