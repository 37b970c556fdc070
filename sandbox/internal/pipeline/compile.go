package pipeline

import (
	"context"
	"errors"
	"fmt"
	"hardened/runtime"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/workdir"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sirupsen/logrus"
)

const (
	maxArtefactsSize = 64 << 20
	maxCacheSize     = 256 << 20
	// cacheFolder is in the compiler's $HOME, which is its working folder.
	cacheFolder = ".cache"
)

// Compilation is what became of source.
type Compilation struct {
	Ending
	Explanation explain.Explanation
	// Artefacts is nil if it failed.
	Artefacts []File
}

// Build compiles the program in a sandbox that has its files. The cache is a folder from FillCache, or is empty.
func (p Program) Build(ctx context.Context, sandbox instance.Instance, cache string) (c Compilation, err error) {
	if cache != "" {
		if err := copyCache(sandbox.Files(), os.DirFS(cache)); err != nil {
			logrus.Warnf("%s is compiled without all of its cache: %v", p.Submitted.Language, err)
		}
	}
	command := runtime.Command{Args: p.Expand(p.Compile, sandbox.Limits().Memory), IsLast: true}
	if c.Ending, err = Execute(ctx, sandbox, command, Listener{}); err != nil {
		return c, err
	}
	c.Explanation = explain.Compilation(p.Submitted, c.Report, c.Stdout.Ends()+c.Stderr.Ends())
	if !explain.IsSuccess(c.Report) {
		return c, nil
	}
	var names []string
	for _, pattern := range p.Artefacts {
		matches, _ := sandbox.Files().Glob(strings.ReplaceAll(pattern, "{name}", p.name))
		names = append(names, matches...)
	}
	err = collect(sandbox.Files(), names, maxArtefactsSize, func(f File) error {
		c.Artefacts = append(c.Artefacts, f)
		return nil
	})
	if err != nil {
		summary := "The compiler left no program that can be run: " + err.Error() + "."
		c.Explanation = explain.Explanation{Kind: explain.CompileError, Summary: summary}
		c.Artefacts = nil
	}
	return c, nil
}

// FillCache runs the language's preparation, and saves what that leaves in a folder.
func (p Program) FillCache(ctx context.Context, sandbox instance.Instance, cache string) error {
	e, err := Execute(ctx, sandbox, runtime.Command{Args: p.Prepare, IsLast: true}, Listener{})
	if err != nil {
		return err
	}
	if !explain.IsSuccess(e.Report) {
		return fmt.Errorf("it %s: %.300q", e.Report.Reason, e.Stderr.Ends())
	}
	names, err := sandbox.Files().Files(cacheFolder)
	if err != nil {
		return err
	}
	return collect(sandbox.Files(), names, maxCacheSize, func(f File) error {
		path := filepath.Join(cache, f.Name)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, f.Content, 0o600))
	})
}

// copyCache holds one file at a time in memory.
func copyCache(to *workdir.Dir, cache fs.FS) error {
	return fs.WalkDir(cache, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(cache, name)
		if err != nil {
			return err
		}
		return to.Write(name, content)
	})
}

// collect reads files of at most so many bytes in all. Its errors quote nothing that the sandbox chose.
func collect(from *workdir.Dir, names []string, most int64, keep func(File) error) error {
	if len(names) == 0 || len(names) > workdir.MaxFiles {
		return fmt.Errorf("it made %d files", len(names))
	}
	left := most
	for _, name := range names {
		content, err := from.Read(name, left)
		if err != nil {
			return fmt.Errorf("what it made must be regular files, of at most %d MiB together", most>>20)
		}
		if err := keep(File{name, content}); err != nil {
			return err
		}
		left -= int64(len(content))
	}
	return nil
}
