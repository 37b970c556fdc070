package sandbox

import (
	"errors"
	"fmt"
	"hardened/runtime"
	"hardened/sandbox/internal/box"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/store"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sirupsen/logrus"
)

const (
	maxArtifactsSize = 64 << 20
	maxCacheSize     = 256 << 20
	// cacheFolder is in the compiler's home, which is its working folder.
	cacheFolder = ".cache"
)

// compilation is what became of source.
type compilation struct {
	ending
	explanation Explanation
	// artifacts is empty if it failed.
	artifacts []file
}

func (r *run) compile() (c compilation, err error) {
	p := r.program
	files := append(r.cache(), p.sourceFile())
	if p.hasCrashHandler() {
		files = append(files, file{explain.CrashHandlerName, []byte(explain.CrashHandler)})
	}
	b, err := r.service.take(r.settings, r.compilerTerms(), files)
	if err != nil {
		return c, err
	}
	defer r.service.discard(b)
	if c.ending, err = execute(r.ctx, b, runtime.Command{Args: p.fill(p.Compile, b.Limits().Memory), IsLast: true}, listening{}); err != nil {
		return c, err
	}
	c.explanation = explain.Compilation(p.source, c.report, c.stdout.Ends()+c.stderr.Ends())
	if !c.hasSucceeded() {
		return c, nil
	}
	var names []string
	for _, pattern := range p.Artifacts {
		matches, _ := b.Files.Glob(strings.ReplaceAll(pattern, "{name}", p.name))
		names = append(names, matches...)
	}
	if c.artifacts, err = collect(b, names, maxArtifactsSize); err != nil {
		c.explanation = Explanation{Kind: explain.CompileError, Summary: "The compiler left no program that can be run: " + err.Error() + "."}
	}
	return c, nil
}

func (r *run) compilerTerms() terms {
	profile, _ := r.settings.config.Profile(r.program.CompileProfile)
	return terms{profile: profile}
}

// collect reads files of at most so many bytes in all. Its errors quote nothing that the sandbox chose.
func collect(b *box.Box, names []string, most int64) (files []file, err error) {
	if len(names) == 0 || len(names) > MaxFiles {
		return nil, fmt.Errorf("it made %d files", len(names))
	}
	left := most
	for _, name := range names {
		content, err := b.Files.Read(name, left)
		if err != nil {
			return nil, fmt.Errorf("what it made must be regular files, of at most %d MiB together", most>>20)
		}
		files, left = append(files, file{name, content}), left-int64(len(content))
	}
	return files, nil
}

// cache returns the files that the language's preparation leaves. They only save time, so a compiler can do without.
func (r *run) cache() []file {
	prepare := r.program.Prepare
	if len(prepare) == 0 {
		return nil
	}
	once, _ := r.settings.caches.LoadOrStore(r.program.source.Language, sync.OnceValue(func() []file {
		key := fmt.Sprintf("%q %q", r.service.maker.Root.Origin, prepare)
		if compiler := r.service.maker.Root.Find(prepare[0]); compiler != nil {
			key += fmt.Sprint(compiler.Size(), compiler.ModTime().UnixNano())
		}
		dir, err := store.Folder("caches", key, r.prepareCache)
		var files []file
		if err == nil {
			files, err = readTree(dir)
		}
		if err != nil {
			logrus.Warnf("%s is compiled with no cache: %v", r.program.source.Language, err)
		}
		return files
	}))
	return append([]file{}, once.(func() []file)()...)
}

// prepareCache serves every later run, and so does not end with this one's caller.
func (r *run) prepareCache(dir string) error {
	b, err := r.service.take(r.settings, r.compilerTerms(), nil)
	if err != nil {
		return err
	}
	defer r.service.discard(b)
	e, err := execute(r.service.life, b, runtime.Command{Args: r.program.Prepare, IsLast: true}, listening{})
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
