package roots

import (
	"errors"
	"hardened/internal/node/rootfile"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/sirupsen/logrus"
)

// grace is how long a caller of Prepare has to record what it got.
const grace = 10 * time.Minute

// Prune removes the layers that no template has and that are not in use.
// It also starts a new look at each template that is due for one.
func (s *Store) Prune(config *rootfile.Config, inUse []Base) error {
	kept := map[string]bool{}
	keep := func(base Base) {
		for _, layer := range base.Layers {
			kept[filepath.Dir(layer)] = true
		}
	}
	for _, base := range inUse {
		keep(base)
	}
	for name := range config.Sandbox().Templates {
		from, err := s.sourceOf(config, name)
		made := s.read(from)
		keep(made.Base)
		kept[s.recordPath(from)] = true
		if err == nil && made.Layers != nil && from.life > 0 && time.Since(made.Checked) > from.life {
			done := s.start(from)
			go func() {
				if result := <-done; result.Err != nil {
					logrus.Warnf("the template %s stays as it was: %v", name, result.Err)
				}
			}()
		}
	}
	parts, err := s.setAside(kept)
	for _, part := range parts {
		err = errors.Join(err, Remove(part))
	}
	return err
}

// setAside moves away what is not kept. That is quick, so Prepare does not wait for a removal.
func (s *Store) setAside(kept map[string]bool) (parts []string, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.handedOut, func(_ string, when time.Time) bool { return time.Since(when) > grace })
	for layer := range s.handedOut {
		kept[filepath.Dir(layer)] = true
	}
	for _, folder := range []string{recordsName, layersName} {
		entries, listErr := os.ReadDir(filepath.Join(s.dir, folder))
		err = errors.Join(err, listErr)
		for _, entry := range entries {
			path := filepath.Join(s.dir, folder, entry.Name())
			// A new record may be of a newer config, or still under a temporary name.
			if info, statErr := entry.Info(); statErr != nil || kept[path] || time.Since(info.ModTime()) < grace {
				continue
			}
			parts = append(parts, s.newPart())
			err = errors.Join(err, os.Rename(path, parts[len(parts)-1]))
		}
	}
	return parts, err
}
