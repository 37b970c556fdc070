// Package audit keeps the audit log: JSON Lines, each holding the hash of the one before.
package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/record"
)

const hashField = `,"hash":"`

func hashOf(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// seal returns an entry's line, and the hash that ends it.
func seal(entry record.Entry) (line []byte, hash string, err error) {
	entry.Hash = ""
	if line, err = json.Marshal(entry); err != nil {
		return nil, "", err
	}
	body := bytes.TrimSuffix(line, []byte("}"))
	hash = hashOf(body)
	return append(body, hashField+hash+"\"}\n"...), hash, nil
}

// unseal parses a line and checks it against its own hash.
func unseal(line []byte) (record.Entry, error) {
	var entry record.Entry
	if err := json.Unmarshal(line, &entry); err != nil {
		return entry, errors.New("it is not an entry")
	}
	if body, ok := bytes.CutSuffix(line, []byte(hashField+entry.Hash+`"}`)); !ok || hashOf(body) != entry.Hash {
		return entry, errors.New("it does not match its hash")
	}
	return entry, nil
}

// Head is the newest entry of a log.
type Head struct {
	Sequence uint64
	Hash     string
}

// Verify checks the whole chain, and returns its head and the number of entries kept.
func Verify(dir string) (head Head, entries int, err error) {
	files, err := snapshot(dir)
	if err != nil {
		return Head{}, 0, err
	}
	defer files.close()
	for _, file := range files {
		lines, err := wholeLines(file)
		if err != nil {
			return Head{}, 0, err
		}
		for i, line := range lines {
			entry, err := unseal(line)
			// Only whole files are ever retired, so any file but the log's first may be the oldest kept.
			isOldest := entries == 0 && (entry.Sequence == 1 || len(files) >= keptFiles)
			if err == nil && !isOldest && (entry.Previous != head.Hash || entry.Sequence != head.Sequence+1) {
				err = fmt.Errorf("entry %d does not follow entry %d", entry.Sequence, head.Sequence)
			}
			if err != nil {
				return Head{}, 0, fmt.Errorf("%s:%d: %w", file.Name(), i+1, err)
			}
			head, entries = Head{entry.Sequence, entry.Hash}, entries+1
		}
	}
	return head, entries, nil
}
