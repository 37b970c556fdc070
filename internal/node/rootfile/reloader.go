package rootfile

import (
	"bytes"
	"cmp"
	"hardened/internal/layout"
	"hardened/policy"
	"slices"
	"sync"
)

// Reloader follows a config file and its drop-ins, for a process that outlives changes to them.
type Reloader[T any] struct {
	Path string
	// IsOptional means that an absent config file is an empty one.
	IsOptional bool
	// Parse is called again only once the files' names or contents differ.
	Parse func([]policy.File) (T, error)

	mu       sync.Mutex
	files    []policy.File
	good     T
	parseErr error
}

// NewConfigReloader follows a config file that must exist, or without one the node's.
func NewConfigReloader(path string, node policy.Node) *Reloader[*Config] {
	return &Reloader[*Config]{
		Path: cmp.Or(path, layout.ConfigFile), IsOptional: path == "",
		Parse: func(files []policy.File) (*Config, error) { return ParseConfig(files, node) },
	}
}

// Load reads the files anew. With an error, it returns the last good value.
func (r *Reloader[T]) Load() (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	files, err := ReadConfig(r.Path, r.IsOptional)
	if err != nil {
		return r.good, err
	}
	if !slices.EqualFunc(files, r.files, isSameFile) {
		parsed, err := r.Parse(files)
		r.files = files
		r.parseErr = err
		if err == nil {
			r.good = parsed
		}
	}
	return r.good, r.parseErr
}

func isSameFile(a, b policy.File) bool { return a.Name == b.Name && bytes.Equal(a.Content, b.Content) }
