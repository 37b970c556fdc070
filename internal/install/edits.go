package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/atomicfile"
	"io/fs"
	"os"
	"path/filepath"
)

// register plans the edits that leave one engine's config with just these handlers of ours.
func (outcome *Outcome) register(o Options, name string, handlers []handler) error {
	engine := engines[name]
	path, mode := cmp.Or(o.EngineConfig, o.root+engine.configFile), fs.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // a link stays a link
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm() // it may hold a proxy's password
	}
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	existed := err == nil
	if handlers, err = outcome.adapt(o, name, before, handlers); err != nil {
		return err
	}
	if len(handlers) == 0 && !o.isUsedBy(before) {
		return nil
	}
	after, err := engine.register(o, before, handlers)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(handlers) == 0 {
		outcome.unlinkShim(o, name, after)
	}
	if sameButForSpace(before, after) {
		return nil
	}

	edit := Edit{Path: path, Content: string(after), Remove: after == nil, mode: mode}
	backup := Edit{Path: path + originalSuffix, Content: string(before), mode: mode}
	if o.isUsedBy(before) {
		backup.Path = path + previousSuffix
	}
	original, err := os.ReadFile(path + originalSuffix)
	isUndone := after == nil
	if len(handlers) == 0 && err == nil {
		// If nothing else has changed since, the file comes back byte for byte.
		rest, err := engine.register(o, original, nil)
		if isUndone = err == nil && sameButForSpace(rest, after); isUndone {
			edit.Content, edit.Remove = string(original), false
		}
	}
	if existed && !isUndone {
		outcome.Edits = append(outcome.Edits, backup)
	}
	outcome.Edits = append(outcome.Edits, edit)
	for _, suffix := range []string{originalSuffix, previousSuffix} {
		if _, err := os.Lstat(path + suffix); isUndone && err == nil {
			outcome.Edits = append(outcome.Edits, Edit{Path: path + suffix, Remove: true})
		}
	}
	outcome.Next = append(outcome.Next, engine.apply([]byte(edit.Content)))
	return nil
}

// adapt returns handlers in a form that the engine can be given.
func (outcome *Outcome) adapt(o Options, name string, config []byte, handlers []handler) (_ []handler, err error) {
	engine, usesShim := engines[name], false
	if len(handlers) > 0 {
		usesShim, err = o.choosesShim(engine, config)
	}
	switch {
	case err != nil || !usesShim && engine.takesFlags:
		return handlers, err
	case usesShim:
		return outcome.linkShim(o, name, handlers), nil
	}
	return outcome.wrap(o, handlers), nil
}

func sameButForSpace(a, b []byte) bool {
	return bytes.Equal(bytes.Join(bytes.Fields(a), nil), bytes.Join(bytes.Fields(b), nil))
}

func (outcome *Outcome) apply() error {
	if outcome.DryRun {
		return nil
	}
	for _, edit := range outcome.Edits {
		if err := edit.apply(); err != nil {
			return err
		}
	}
	return nil
}

func (e Edit) apply() error {
	if e.Remove {
		return os.Remove(e.Path)
	}
	if err := os.MkdirAll(filepath.Dir(e.Path), 0o755); err != nil {
		return err
	}
	if e.Link != "" {
		return replaceLink(e.Path, e.Link)
	}
	return atomicfile.WriteDurably(e.Path, []byte(e.Content), e.mode)
}
