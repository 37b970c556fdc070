package sandbox

import (
	"fmt"
	"hardened/runtime"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/instance"
	"strings"

	"github.com/sirupsen/logrus"
)

const maxArtefactsSize = 64 << 20

// compilation is what became of source.
type compilation struct {
	ending
	explanation Explanation
	// artefacts is empty if it failed.
	artefacts []file
}

func (r *run) compile() (c compilation, err error) {
	p := r.program
	cache, err := r.awaitCache()
	if err != nil {
		return c, err
	}
	files := []file{p.sourceFile()}
	if p.hasCrashHandler() {
		files = append(files, file{explain.CrashHandlerName, []byte(explain.CrashHandler)})
	}
	b, err := r.service.take(r.settings, r.compilerTerms(), files)
	if err != nil {
		return c, err
	}
	defer r.service.discard(b)
	if cache != "" {
		if err := copyCache(b, cache); err != nil {
			logrus.Warnf("%s is compiled without all of its cache: %v", p.source.Language, err)
		}
	}
	if c.ending, err = execute(r.ctx, b, runtime.Command{Args: p.fill(p.Compile, b.Limits().Memory), IsLast: true}, listening{}); err != nil {
		return c, err
	}
	c.explanation = explain.Compilation(p.source, c.report, c.stdout.Ends()+c.stderr.Ends())
	if !c.hasSucceeded() {
		return c, nil
	}
	var names []string
	for _, pattern := range p.Artefacts {
		matches, _ := b.Files.Glob(strings.ReplaceAll(pattern, "{name}", p.name))
		names = append(names, matches...)
	}
	err = collect(b, names, maxArtefactsSize, func(f file) error {
		c.artefacts = append(c.artefacts, f)
		return nil
	})
	if err != nil {
		c.artefacts = nil
		c.explanation = Explanation{Kind: explain.CompileError, Summary: "The compiler left no program that can be run: " + err.Error() + "."}
	}
	return c, nil
}

func (r *run) compilerTerms() terms {
	profile, _ := r.settings.config.Profile(r.program.CompileProfile)
	return terms{profile: profile}
}

// collect reads files of at most so many bytes in all. Its errors quote nothing that the sandbox chose.
func collect(b *instance.Box, names []string, most int64, keep func(file) error) error {
	if len(names) == 0 || len(names) > MaxFiles {
		return fmt.Errorf("it made %d files", len(names))
	}
	left := most
	for _, name := range names {
		content, err := b.Files.Read(name, left)
		if err != nil {
			return fmt.Errorf("what it made must be regular files, of at most %d MiB together", most>>20)
		}
		if err := keep(file{name, content}); err != nil {
			return err
		}
		left -= int64(len(content))
	}
	return nil
}
