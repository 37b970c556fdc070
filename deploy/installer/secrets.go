package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hardened/internal/linux"
	"io/fs"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// No key of a Secret may begin with two dots, so none has one of these names.
const (
	// currentVersion is the link that the kubelet swaps when the Secret changes.
	currentVersion = "..data"
	// claimsDir has an empty file for each key that the chart wrote. All other files are the node's own.
	claimsDir    = "..chart"
	stagedSecret = "..staged"
)

// secretSync copies the keys of a mounted Secret to a folder of the node. No error or log line has a value.
type secretSync struct{ from, to string }

func (s secretSync) keep(ctx context.Context) {
	var reported string
	for more := true; more; more = pause(ctx, 2*time.Second) {
		if err := s.once(); err == nil {
			reported = ""
		} else if err.Error() != reported {
			reported = err.Error()
			log.Print(reported)
		}
	}
}

// once goes on past a key that fails, so that it holds up no other's rotation.
func (s secretSync) once() error {
	folder, err := linux.OpenLocked(s.to, unix.LOCK_EX) // the installer's pod writes here too, as it starts
	if err != nil {
		return err
	}
	defer folder.Close()
	// The kubelet makes the folder with mode 0755.
	if err := closeToOthers(folder); err != nil {
		return err
	}
	values, err := readSecretVolume(s.from)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(s.path(claimsDir), 0o700), removeIfPresent(s.path(stagedSecret))); err != nil {
		return err
	}
	claims, err := os.ReadDir(s.path(claimsDir))
	if err != nil {
		return err
	}
	var problems []error
	claimed := map[string]bool{}
	for _, claim := range claims {
		claimed[claim.Name()] = true
		if _, wanted := values[claim.Name()]; !wanted {
			problems = append(problems, s.remove(claim.Name()))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !claimed[key] {
			if err := s.claim(key); err != nil {
				problems = append(problems, err)
				continue
			}
		}
		problems = append(problems, s.write(key, values[key]))
	}
	return errors.Join(problems...)
}

func (s secretSync) path(names ...string) string {
	return filepath.Join(s.to, filepath.Join(names...))
}

// claim comes before the first write, so that a crash leaves no secret that the chart would not remove.
func (s secretSync) claim(key string) error {
	if _, err := os.Lstat(s.path(key)); !errors.Is(err, fs.ErrNotExist) {
		const format = "the chart did not write %s, and leaves it alone; delete it on the node, or rename the key"
		return cmp.Or(err, fmt.Errorf(format, s.path(key)))
	}
	return os.WriteFile(s.path(claimsDir, key), nil, 0o600)
}

func (s secretSync) write(key string, value []byte) error {
	if holds(s.path(key), value) {
		return nil
	}
	// Staged under a fixed name, so that the next round finds what a crash leaves.
	file, err := os.OpenFile(s.path(stagedSecret), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(value)
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), s.path(key))
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	log.Println("wrote", s.path(key))
	return nil
}

func (s secretSync) remove(key string) error {
	if err := removeIfPresent(s.path(key)); err != nil {
		return err
	}
	log.Println("removed", s.path(key))
	return os.Remove(s.path(claimsDir, key))
}

// readSecretVolume returns one whole version, since a key that it missed would be removed from the node.
func readSecretVolume(dir string) (map[string][]byte, error) {
	link := filepath.Join(dir, currentVersion)
	version, err := os.Readlink(link)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(dir, version))
	values := map[string][]byte{}
	for _, entry := range entries {
		value, readErr := os.ReadFile(filepath.Join(dir, version, entry.Name()))
		values[entry.Name()] = value
		err = errors.Join(err, readErr)
	}
	// The kubelet empties a version only after it has moved the link.
	if now, _ := os.Readlink(link); now != version {
		return readSecretVolume(dir)
	}
	return values, err
}

func closeToOthers(folder *os.File) error {
	if info, err := folder.Stat(); err != nil || info.Mode().Perm() == 0o700 {
		return err
	}
	return folder.Chmod(0o700)
}

func holds(path string, value []byte) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode() != 0o600 {
		return false
	}
	content, err := os.ReadFile(path)
	return err == nil && bytes.Equal(content, value)
}

func removeIfPresent(path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.Remove(path)
}
