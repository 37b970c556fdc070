package sandbox

import (
	"errors"
	"fmt"
	"hardened/runtime"
	"hardened/sandbox/internal/store"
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

// cache returns the files that the language's preparation leaves. They only save time, so a compiler can do without.
func (r *run) cache() (files []file) {
	root, prepare := r.service.maker.Root, r.program.Prepare
	if len(prepare) == 0 {
		return nil
	}
	key := fmt.Sprintf("%q %q", root.Origin, prepare)
	if compiler := root.Find(prepare[0]); compiler != nil {
		key += fmt.Sprint(compiler.Size(), compiler.ModTime().UnixNano())
	}
	dir, err := store.Folder("caches", key, r.prepareCache)
	if err == nil {
		files, err = readTree(dir)
	}
	if err != nil && r.ctx.Err() == nil {
		logrus.Warnf("%s is compiled with no cache: %v", r.program.source.Language, err)
	}
	return files
}

func (r *run) prepareCache(dir string) error {
	b, err := r.service.take(r.settings, r.compilerTerms(), nil)
	if err != nil {
		return err
	}
	defer r.service.discard(b)
	e, err := execute(r.ctx, b, runtime.Command{Args: r.program.Prepare, IsLast: true}, listening{})
	if err != nil {
		return err
	}
	if !e.hasSucceeded() {
		return fmt.Errorf("its preparation %s: %.300q", e.report.Reason, e.stderr.Ends())
	}
	names, err := b.Files.Files(cacheFolder)
	files, collectErr := collect(b, names, maxCacheSize)
	err = errors.Join(err, collectErr)
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, f.content, 0o600))
	}
	return err
}

func readTree(dir string) (files []file, err error) {
	tree := os.DirFS(dir)
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		files = append(files, file{name, content})
		return err
	})
	return files, err
}
