package audit

import (
	"errors"
	"fmt"
	"hardened/policy"
	"io/fs"
	"os"
	"path/filepath"
)

// SetRetention says how much to keep, and retires what is beyond that. With no number of files, none is retired.
func (l *Log) SetRetention(retention policy.Audit) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.keptFiles = retention.Files
	if retention.FileSize > 0 {
		l.fileSize = retention.FileSize
	}
	if l.file == nil {
		return nil // the next rotation retires them
	}
	return l.retireOldest()
}

func (l *Log) rotateIfFull() error {
	if l.size < l.fileSize {
		return nil
	}
	full := l.file
	rotated := filepath.Join(l.dir, rotatedName(l.head.Sequence))
	// The file is gone already if an earlier attempt got no further than this.
	if err := os.Rename(full.Name(), rotated); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := l.openCurrent(); err != nil {
		return err
	}
	go func() {
		_ = full.Sync()
		_ = full.Close()
	}()
	return l.retireOldest()
}

// retireOldest puts on record where the log now begins, or the loss of its oldest entries would not show.
func (l *Log) retireOldest() error {
	rotated, err := rotatedFiles(l.dir)
	if err != nil || l.keptFiles == 0 || len(rotated) < l.keptFiles {
		return err
	}
	old := rotated[:len(rotated)+1-l.keptFiles]
	var last uint64
	for _, path := range old {
		_ = os.Remove(indexPath(path)) // first, since on a full disk that makes room for the note
		_, _ = fmt.Sscanf(filepath.Base(path), "audit-%d.jsonl", &last)
	}
	if last > 0 {
		note := monitorNote(retiredNote, last)
		note.RetiredThrough = last
		if _, err := l.write(note); err != nil {
			return err
		}
	}
	for _, path := range old {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
