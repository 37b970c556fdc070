package sandbox

import (
	"context"
	"errors"
	"fmt"
	"hardened/runtime"
	"hardened/sandbox/internal/cache"
	"hardened/sandbox/internal/instance"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sirupsen/logrus"
)

const (
	maxCacheSize = 256 << 20
	// cacheFolder is in the compiler's home, which is its working folder.
	cacheFolder = ".cache"
)

// cacheFill is one attempt to fill a cache. It belongs to the service, so that no caller's leaving wastes it.
type cacheFill struct {
	done chan struct{}
	// dir is empty if it failed. It is set before done is closed.
	dir string
}

// awaitCache returns the folder that the language's preparation leaves, if any.
// That only saves time, so a compiler can do without.
func (r *run) awaitCache() (dir string, err error) {
	if len(r.program.Prepare) == 0 {
		return "", nil
	}
	fill := r.service.fillCache(r.settings, r.compilerTerms(), r.program.Prepare)
	select {
	case <-fill.done:
		return fill.dir, nil
	case <-r.ctx.Done():
		return "", context.Cause(r.ctx)
	}
}

// fillCache joins the attempt that is under way, or else starts one. It is for a call that has entered.
func (s *Service) fillCache(settings *settings, t terms, prepare []string) *cacheFill {
	root := settings.maker.Root
	key := fmt.Sprintf("%q %q", root.Origin, prepare)
	if compiler := root.Find(prepare[0]); compiler != nil {
		key += fmt.Sprint(compiler.Size(), compiler.ModTime().UnixNano())
	}
	fill := &cacheFill{done: make(chan struct{})}
	if other, isUnderWay := s.cacheFills.LoadOrStore(key, fill); isUnderWay {
		return other.(*cacheFill)
	}
	s.work.Go(func() {
		defer close(fill.done)
		defer s.cacheFills.Delete(key)
		dir, err := cache.Folder(s.life, "caches", key, func(dir string) error {
			return s.prepareCache(settings, t, prepare, dir)
		})
		if err == nil {
			fill.dir = dir
		} else if s.life.Err() == nil {
			logrus.Warnf("compiling with no cache, since %s could not fill one: %v", prepare[0], err)
		}
	})
	return fill
}

func (s *Service) prepareCache(settings *settings, t terms, prepare []string, dir string) error {
	b, err := s.take(settings, t, nil)
	if err != nil {
		return err
	}
	defer s.discard(b)
	e, err := execute(s.life, b, runtime.Command{Args: prepare, IsLast: true}, listening{})
	if err != nil {
		return err
	}
	if !e.hasSucceeded() {
		return fmt.Errorf("it %s: %.300q", e.report.Reason, e.stderr.Ends())
	}
	names, err := b.Files.Files(cacheFolder)
	if err != nil {
		return err
	}
	return collect(b, names, maxCacheSize, func(f file) error {
		path := filepath.Join(dir, f.name)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, f.content, 0o600))
	})
}

// copyCache holds one file at a time in memory.
func copyCache(to *instance.Box, dir string) error {
	tree := os.DirFS(dir)
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		return to.Files.Write(name, content)
	})
}
