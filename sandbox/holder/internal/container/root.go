package container

import (
	"bytes"
	"errors"
	"fmt"
	"hardened/sandbox/holder/internal/view"
	"hardened/sandbox/internal/holderapi"
	"os"
	"path/filepath"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// sudoLink comes before the real sudo in every usual PATH.
const sudoLink = "/usr/local/bin/sudo"

// nameFiles are those that an engine would add. Any address but the sandbox's own leads to its gate, if it has one.
var nameFiles = map[string]string{
	"/etc/resolv.conf": "nameserver 192.0.2.53\n",
	"/etc/hosts":       "127.0.0.1 localhost " + hostname + "\n::1 localhost\n",
	"/etc/hostname":    hostname + "\n",
}

// prepareRoot is for a root in which nothing runs yet. It keeps what a snapshot has added to the files for names.
func prepareRoot(dir string, hasSudo bool) error {
	root, err := view.Open(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, text := range nameFiles {
		if content, _ := root.Read(name); !bytes.Contains(content, []byte(text)) {
			write := func(path string) error { return os.WriteFile(path, []byte(text), 0o644) }
			err = errors.Join(err, replace(dir, name, write))
		}
	}
	if hasSudo {
		link := func(path string) error { return os.Symlink(holderapi.InsidePath, path) }
		return errors.Join(err, replace(dir, sudoLink, link))
	}
	// A snapshot may come from a sandbox that had one.
	path, _ := within(dir, sudoLink)
	if target, _ := os.Readlink(path); target == holderapi.InsidePath {
		return errors.Join(err, os.Remove(path))
	}
	return err
}

// within follows every link but the last as the sandbox would.
func within(root, name string) (string, error) {
	folder, err := securejoin.SecureJoin(root, filepath.Dir(name))
	if err != nil {
		return "", err
	}
	return filepath.Join(folder, filepath.Base(name)), nil
}

func replace(root, name string, create func(path string) error) error {
	path, err := within(root, name)
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(path))
	}
	if err == nil {
		err = create(path)
	}
	if err != nil {
		return fmt.Errorf("make the sandbox's %s: %w", name, err)
	}
	return nil
}
