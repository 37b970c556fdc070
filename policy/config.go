package policy

import (
	_ "embed"
	"errors"
	"fmt"
	"hardened/internal/kube"
	"hardened/policy/internal/tomltree"
	"slices"
	"strings"
)

// MaxConfigSize is the most that a config file and its drop-ins may hold together, in bytes.
const MaxConfigSize = 1 << 20

// Annotations by which a container chooses. Its environment and labels
// choose nothing, since an image can set them.
const (
	profileAnnotation     = "hardened.profile"
	limitAnnotationPrefix = "hardened.limits."
	namespaceAnnotation   = kube.NamespaceKey
)

//go:embed builtin.toml
var builtinConfig []byte

// Config is a node's profiles, and who may choose which.
type Config struct {
	profiles   map[string]*Profile
	menu       menu
	namespaces map[string]menu
	monitor    Monitor
	sandbox    Sandbox
	draft      *draft // for Describe
}

// menu is the choice that a container has.
type menu struct {
	standard   string
	selectable []string
	mistake    string // in a namespace's table, which then offers nothing
	misnamed   string // the mistake in that table's key, which stops nothing
}

// File is a config file or a drop-in. Its name is for error messages.
type File struct {
	Name    string
	Content []byte
}

// ParseConfig lays a config file over the built-in profiles. The name is for error messages,
// and empty content gives the built-in profiles alone. One mistake rejects the whole file.
func ParseConfig(name string, content []byte, node Node) (*Config, error) {
	return ParseConfigFiles([]File{{name, content}}, node)
}

// ParseConfigFiles is like [ParseConfig], for a config file and then its drop-ins. Only one of them may define
// a profile or a namespace. Each adds to selectable, and for any other key the last one holds.
func ParseConfigFiles(files []File, node Node) (*Config, error) {
	draft := newDraft(node)
	config, err := draft.load(files)
	if len(draft.mistakes) > 0 {
		return nil, errors.New(draft.mistakes[0])
	}
	return config, err
}

// LoadConfig is like [ParseConfigFiles], but a mistake within a profile stops only that profile and its heirs, and
// one within a namespace's table only that namespace. Choosing what is stopped gives a [Refusal] with the mistake.
// One within a group stops what uses the group, and one within [audit] stops nothing.
// Any other mistake is an error, since there is no telling whom the text was meant to confine.
func LoadConfig(files []File, node Node) (*Config, error) { return newDraft(node).load(files) }

func (d *draft) load(files []File) (*Config, error) {
	if err := checkSize(files); err != nil {
		return nil, err
	}
	if err := d.readAll(File{"built-in profiles", builtinConfig}); err != nil {
		return nil, err
	}
	for _, layers := range d.profiles {
		layers[0].isBuiltIn = true
	}
	if len(files) > 0 {
		d.file = files[0].Name
	}
	clear(d.defined) // a built-in profile may be changed
	if err := d.readAll(files...); err != nil {
		return nil, err
	}
	d.stopMisheaded()
	d.stopMisspelt()
	return d.resolve(), nil
}

func checkSize(files []File) error {
	size := 0
	for _, file := range files {
		size += len(file.Content)
		switch {
		case len(file.Content) > MaxConfigSize:
			return fmt.Errorf("%s: larger than %d bytes", file.Name, MaxConfigSize)
		case size > MaxConfigSize:
			const format = "%s: with this file, the config and its drop-ins are larger than %d bytes"
			return fmt.Errorf(format, file.Name, MaxConfigSize)
		}
	}
	return nil
}

// Profile returns the profile of that name, if there is one and no mistake stops it.
func (c *Config) Profile(name string) (*Profile, bool) {
	profile, ok := c.profiles[strings.ToLower(name)]
	return profile, ok
}

// Selectable lists the profiles that some container may choose.
func (c *Config) Selectable() []string {
	names := slices.Clone(c.menu.selectable)
	for _, m := range c.namespaces {
		names = append(names, m.selectable...)
	}
	for _, e := range c.draft.exceptions {
		if e.isSelectable {
			names = append(names, e.profile)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !isName(name) }) // each is a mistake
	slices.Sort(names)
	return slices.Compact(names)
}

func noSuchProfile(key *tomltree.Key, name string, profiles map[string][]layer) error {
	nearest := tomltree.Nearest(name, sortedKeys(profiles))
	return key.Errorf("there is no profile %q; the nearest is %q", name, nearest)
}
