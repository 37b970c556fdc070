package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	currentName = "audit.jsonl"
	// keptFiles counts the current file too.
	keptFiles = 16
)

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

// snapshot opens the log's files, the oldest first. It starts over if the log rotates meanwhile.
func snapshot(dir string) (openFiles, error) {
	for {
		before, err := rotatedFiles(dir)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		var files openFiles
		for _, path := range append(slices.Clone(before), filepath.Join(dir, currentName)) {
			if file, err := os.Open(path); err == nil {
				files = append(files, file)
			} else if !errors.Is(err, fs.ErrNotExist) {
				files.close()
				return nil, err
			}
		}
		if after, _ := rotatedFiles(dir); slices.Equal(before, after) {
			return files, nil
		}
		files.close()
	}
}

// wholeLines leaves out a last line that is still being written.
func wholeLines(file *os.File) ([][]byte, error) {
	var content bytes.Buffer
	if info, err := file.Stat(); err == nil {
		content.Grow(int(info.Size()) + bytes.MinRead)
	}
	if _, err := io.Copy(&content, file); err != nil {
		return nil, err
	}
	lines := bytes.Split(content.Bytes(), []byte("\n"))
	return lines[:len(lines)-1], nil
}
