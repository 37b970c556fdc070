// Package cache keeps folders that are slow to make, such as unpacked images, from one service to the next.
package cache

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/linux"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Dir may be removed whenever no service is running. Only root may enter it, since images have setuid programs.
const Dir = layout.RecordsDir + "-sandbox"

// Folder returns the folder of a kind that a key stands for.
// If there is none, one caller on the node fills it while the others wait.
func Folder(ctx context.Context, kind, key string, fill func(dir string) error) (string, error) {
	parent := filepath.Join(Dir, kind)
	path := filepath.Join(parent, fmt.Sprintf("%.16x", sha256.Sum256([]byte(key))))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	locked, err := lock(ctx, parent)
	if err != nil {
		return "", err
	}
	defer locked.Close()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	// There is one name for all that is unfinished, so that what a killed filler left goes with the next.
	part := filepath.Join(parent, "part")
	defer os.RemoveAll(part)
	if err := errors.Join(os.RemoveAll(part), os.Mkdir(part, 0o700)); err != nil {
		return "", err
	}
	if err := fill(part); err != nil {
		return "", err
	}
	return path, os.Rename(part, path)
}

// lock polls, since nothing could interrupt a wait in the kernel.
func lock(ctx context.Context, dir string) (*os.File, error) {
	for {
		if locked, err := linux.OpenLocked(dir, unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return locked, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
