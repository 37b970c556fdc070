// Package audit keeps the audit log: JSON Lines, each holding the hash of the one before.
package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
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
	line, err = json.Marshal(entry)
	if err != nil {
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
