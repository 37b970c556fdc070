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
	if !engine.takesFlags {
		handlers = outcome.wrap(o, handlers)
	}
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
	existed, wasRegistered := err == nil, bytes.Contains(before, []byte(runtimeName))
	if len(handlers) == 0 && !wasRegistered {
		return nil
	}
	after, err := engine.register(before, handlers)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if sameButForSpace(before, after) {
		return nil
	}

	edits := []Edit{{Path: path, Content: string(after), Remove: after == nil, mode: mode}}
	if backup, err := os.ReadFile(path + backupSuffix); len(handlers) == 0 && err == nil {
		// If nothing else has changed since, the file comes back byte for byte.
		if original, err := engine.register(backup, nil); err == nil && sameButForSpace(original, after) {
			edits = []Edit{{Path: path, Content: string(backup), mode: mode}, {Path: path + backupSuffix, Remove: true}}
		}
	} else if existed && len(handlers) > 0 && (err != nil || !wasRegistered) && !isAllOurs(engine, before) {
		edits = append([]Edit{{Path: path + backupSuffix, Content: string(before), mode: mode}}, edits...)
	}
	outcome.Edits = append(outcome.Edits, edits...)
	outcome.Next = append(outcome.Next, "To apply it, run: "+engine.reload)
	return nil
}

// isAllOurs reports whether an earlier install wrote the whole of a config.
func isAllOurs(engine engine, config []byte) bool {
	rest, _ := engine.register(config, nil)
	return rest == nil && bytes.Contains(config, []byte(runtimeName))
}

func sameButForSpace(a, b []byte) bool {
	return bytes.Equal(bytes.Join(bytes.Fields(a), nil), bytes.Join(bytes.Fields(b), nil))
}

func (outcome *Outcome) apply() error {
	if outcome.DryRun {
		return nil
	}
	for _, edit := range outcome.Edits {
		var err error
		if edit.Remove {
			err = os.Remove(edit.Path)
		} else if err = os.MkdirAll(filepath.Dir(edit.Path), 0o755); err == nil {
			err = atomicfile.WriteDurably(edit.Path, []byte(edit.Content), edit.mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
