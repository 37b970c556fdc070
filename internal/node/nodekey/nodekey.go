// Package nodekey derives the values that a container must get again when it restarts, and that no other may guess.
package nodekey

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/node/rootfile"
	"io/fs"
	"os"
	"path/filepath"
)

// File is among the records, which no container can mount.
const File = layout.RecordsDir + "/node.key"

// Derive returns 32 bytes that depend only on the node's key and the labels. It makes the key if there is none.
func Derive(labels ...string) ([]byte, error) {
	if _, err := os.Lstat(File); errors.Is(err, fs.ErrNotExist) {
		if err := create(); err != nil {
			return nil, fmt.Errorf("make the node's key: %w", err)
		}
	}
	key, err := rootfile.ReadSecret(File)
	if err != nil {
		return nil, err
	}
	mac := hmac.New(sha256.New, []byte(key))
	_, _ = fmt.Fprintf(mac, "%q", labels)
	return mac.Sum(nil), nil
}

// create links a finished file into place, so that of several at once the first wins.
func create() error {
	file, err := os.CreateTemp(filepath.Dir(File), ".node.key")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(rand.Text() + rand.Text() + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), File); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
