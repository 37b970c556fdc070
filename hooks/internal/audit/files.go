package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const currentName = "audit.jsonl"

// rotatedName sorts in the order of the log.
func rotatedName(lastSequence uint64) string { return fmt.Sprintf("audit-%016d.jsonl", lastSequence) }

func rotatedFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "audit-") && strings.HasSuffix(entry.Name(), ".jsonl") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

type openFiles []*os.File

func (files openFiles) close() {
	for _, file := range files {
		_ = file.Close()
	}
}

// snapshot opens the log's files, the oldest first.
func snapshot(dir string) (openFiles, error) {
	files, _, err := openStable(dir, slices.Clone)
	return files, err
}

// openStable opens the chosen rotated files and then the current one, and lists all that are rotated.
// It starts over if the log rotates meanwhile.
func openStable(dir string, choose func(rotated []string) []string) (openFiles, []string, error) {
	for {
		before, err := rotatedFiles(dir)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil, nil
		} else if err != nil {
			return nil, nil, err
		}
		var files openFiles
		for _, path := range append(choose(before), filepath.Join(dir, currentName)) {
			if file, err := os.Open(path); err == nil {
				files = append(files, file)
			} else if !errors.Is(err, fs.ErrNotExist) {
				files.close()
				return nil, nil, err
			}
		}
		if after, _ := rotatedFiles(dir); slices.Equal(before, after) {
			return files, before, nil
		}
		files.close()
	}
}

// openCurrentAlone returns the current file, or nil if there is none, and the paths of those before it.
func openCurrentAlone(dir string) (*os.File, []string, error) {
	files, rotated, err := openStable(dir, func([]string) []string { return nil })
	if len(files) == 0 {
		return nil, rotated, err
	}
	return files[0], rotated, nil
}

// withRotated calls a function with a rotated file, unless that has been retired or has nothing as new as a time.
func withRotated(path string, since time.Time, use func(*os.File) error) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && isOlder(info, since) {
		return nil
	}
	return use(file)
}
