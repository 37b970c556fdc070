// Package roots makes the writable roots of lasting sandboxes: a template's layers, an overlay on them, and copies of
// what a sandbox has written. docs/templates.md says what they have.
package roots

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/atomicfile"
	"hardened/internal/jsonfile"
	"hardened/internal/node/rootfile"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/rootfs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// The store's folders.
const (
	// layersName has a folder for each layer, with the layer itself in filesName.
	layersName = "layers"
	filesName  = rootfs.FilesName
	// recordsName says what each source was last made into.
	recordsName = "records"
	// partsName has what is half made or half removed.
	partsName = "parts"
)

const (
	// version is that of a record. It is also in each layer's key, so a new one makes every template anew.
	version = 1
	// longestMaking ends a pull that has stalled.
	longestMaking = time.Hour
)

// Base is what a sandbox's own files lie on.
type Base struct {
	// Layers are folders, the top one first.
	Layers []string `json:"layers"`
	// Env has at least a PATH.
	Env []string `json:"env"`
}

// Store keeps templates' layers from one service to the next. Only one process may have it open.
type Store struct {
	dir             string
	sources, layers singleflight.Group

	mutex sync.Mutex
	// handedOut says when each layer was last given to a caller, which may not have recorded it yet.
	handedOut map[string]time.Time
}

// source is what a template is made of.
type source struct {
	name string
	// stamp is cheap to find, and changes when the source is known to have.
	stamp string
	// life is the time after which it is looked at again, even so. Zero is for ever.
	life time.Duration
	make func(context.Context) (Base, error)
}

type record struct {
	Version int       `json:"version"`
	Stamp   string    `json:"stamp"`
	Checked time.Time `json:"checked"`
	Base
}

// Open makes the folder if need be, and removes what a killed service left unfinished.
func Open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	err = Remove(filepath.Join(dir, partsName))
	for _, name := range []string{layersName, recordsName, partsName} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, name), 0o700))
	}
	if err != nil {
		return nil, err
	}
	return &Store{dir: dir, handedOut: map[string]time.Time{}}, nil
}

// Prepare returns a template's layers, and makes them if need be. That goes on if the context ends.
func (s *Store) Prepare(ctx context.Context, config *rootfile.Config, name string) (Base, error) {
	templates := config.Sandbox().Templates
	if _, isKnown := templates[name]; !isKnown {
		return Base{}, errkind.NotFound.Errorf("there is no template %.64q; this service has: %s",
			name, strings.Join(slices.Sorted(maps.Keys(templates)), ", "))
	}
	base, err := s.prepare(ctx, config, name)
	if err != nil {
		return Base{}, fmt.Errorf("the template %s: %w", name, err)
	}
	return base, nil
}

func (s *Store) prepare(ctx context.Context, config *rootfile.Config, name string) (Base, error) {
	from, err := s.sourceOf(config, name)
	if err != nil {
		return Base{}, err
	}
	for {
		if made := s.read(from); made.Stamp == from.stamp && s.handOut(made.Layers...) {
			return made.Base, nil
		}
		select {
		case <-ctx.Done():
			return Base{}, context.Cause(ctx)
		case result := <-s.start(from):
			// One that was under way already may have been for an older stamp.
			if made := result.Val.(record); made.Stamp == from.stamp {
				return made.Base, result.Err
			}
		}
	}
}

func (s *Store) sourceOf(config *rootfile.Config, name string) (source, error) {
	settings := config.Sandbox()
	switch image := settings.Templates[name].Image; {
	case image == "":
		return s.toolchain(settings.Toolchain, config.OwnFiles)
	case filepath.IsAbs(image):
		return s.archive(image, rootfs.BoundsOf(settings))
	default:
		return s.registry(image, rootfs.BoundsOf(settings))
	}
}

// start makes a source, unless that is under way.
func (s *Store) start(from source) <-chan singleflight.Result {
	return s.sources.DoChan(from.name, func() (_ any, err error) {
		ctx, cancel := context.WithTimeout(context.Background(), longestMaking)
		defer cancel()
		made := record{Version: version, Stamp: from.stamp, Checked: time.Now()}
		if made.Base, err = from.make(ctx); err != nil {
			return made, err
		}
		content, err := json.Marshal(made)
		if err != nil {
			return made, err
		}
		return made, atomicfile.Write(s.recordPath(from), content, 0o600)
	})
}

func (s *Store) recordPath(from source) string {
	return filepath.Join(s.dir, recordsName, fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(from.name))))
}

// read returns an empty record for one that is missing or of no use, since it can be made again.
func (s *Store) read(from source) (made record) {
	if err := jsonfile.Read(s.recordPath(from), &made); err != nil || made.Version != version {
		return record{}
	}
	return made
}

// handOut keeps layers from being pruned for a while, and reports whether they are all there.
func (s *Store) handOut(layers ...string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, layer := range layers {
		s.handedOut[layer] = time.Now()
		if _, err := os.Stat(layer); err != nil {
			return false
		}
	}
	return true
}

// layer returns the layer that a key stands for. If there is none, fill makes it, as filesName in an empty folder.
func (s *Store) layer(key string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(s.dir, layersName, hash(version, key))
	files := filepath.Join(dir, filesName)
	_, err, _ := s.layers.Do(key, func() (any, error) {
		if s.handOut(files) {
			return nil, nil
		}
		part := s.newPart()
		err := os.Mkdir(part, 0o700)
		if err == nil {
			err = fill(part)
		}
		if err == nil {
			s.handOut(files)
			err = os.Rename(part, dir)
		}
		return nil, errors.Join(err, Remove(part))
	})
	return files, err
}

func (s *Store) newPart() string { return filepath.Join(s.dir, partsName, rand.Text()) }

func hash(values ...any) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%#v", values)))
}
