package install

import (
	"bytes"
	"hardened/internal/atomicfile"
	"os"
	"path/filepath"
	"slices"
)

// register plans the edits that leave one engine with just these handlers of ours.
func (outcome *Outcome) register(o Options, handlers []handler) error {
	s, err := o.open()
	if err != nil {
		return err
	}
	files := s.files()
	if len(handlers) == 0 && !o.isUsedBy(joined(files)) {
		return nil
	}
	handlers, err = outcome.adapt(o, s, handlers)
	if err != nil {
		return err
	}
	edited, err := s.register(handlers)
	if err != nil {
		return err
	}
	if len(handlers) == 0 {
		outcome.unlinkShim(o, slices.Concat(edited...))
	}
	var next string
	for i, file := range files {
		if !sameButForSpace(file.content, edited[i]) {
			next = s.apply(outcome.edit(o, s, file, edited[i]))
		}
	}
	if next != "" {
		outcome.addNext(next)
	} else if k, ok := s.(*k3s); ok && len(handlers) > 0 && !k.isCurrent(handlers) {
		problem := o.Engine + " has yet to write the handlers into " + k.generated().path
		outcome.Warnings = append(outcome.Warnings, Warning{problem, k.apply(nil)})
	}
	return nil
}

// edit plans the change of one file, with its backups. It returns the content that is left.
func (outcome *Outcome) edit(o Options, s setup, file configFile, after []byte) []byte {
	path := file.path
	edit := Edit{Path: path, Content: string(after), Remove: after == nil, mode: file.mode}
	backup := Edit{Path: path + originalSuffix, Content: string(file.content), mode: file.mode}
	if o.isUsedBy(file.content) {
		backup.Path = path + previousSuffix
	}
	original, err := os.ReadFile(path + originalSuffix)
	isUndone := after == nil
	isUninstall := len(outcome.Runtimes) == 0
	if err == nil && (!o.isUsedBy(after) || isUninstall) {
		// If nothing else has changed since, the file comes back byte for byte.
		rest, err := s.strip(original)
		isUndone = err == nil && sameButForSpace(rest, after)
		if isUndone {
			edit.Content = string(original)
			edit.Remove = false
		}
	}
	if file.exists && !isUndone && !file.takesNoBackup {
		outcome.add(backup)
	}
	outcome.add(edit)
	for _, suffix := range []string{originalSuffix, previousSuffix} {
		if _, err := os.Lstat(path + suffix); isUndone && err == nil {
			outcome.add(Edit{Path: path + suffix, Remove: true})
		}
	}
	return []byte(edit.Content)
}

// adapt returns handlers in a form that the engine can be given.
func (outcome *Outcome) adapt(o Options, s setup, handlers []handler) ([]handler, error) {
	if len(handlers) == 0 {
		return nil, nil
	}
	usesShim, err := outcome.choosesShim(o, s)
	switch {
	case err != nil || !usesShim && o.takesFlags():
		return handlers, err
	case usesShim:
		return outcome.linkShim(o, handlers), nil
	}
	return outcome.wrap(o, handlers), nil
}

func sameButForSpace(a, b []byte) bool {
	return bytes.Equal(bytes.Join(bytes.Fields(a), nil), bytes.Join(bytes.Fields(b), nil))
}

func (outcome *Outcome) add(edit Edit) { outcome.Edits = append(outcome.Edits, edit) }

func (outcome *Outcome) addNext(next string) { outcome.Next = append(outcome.Next, next) }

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
