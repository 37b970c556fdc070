// Package install registers the runtime with container engines.
// It compiles its patterns where it uses them, since every start of the runtime would pay for an initialiser.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"hardened"
	"hardened/internal/layout"
	"hardened/policy"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

const (
	runtimeName = "hardened"
	// originalSuffix marks an engine's config as it was before it named us,
	// and previousSuffix as it was before a later edit.
	originalSuffix = ".before-hardened"
	previousSuffix = ".hardened-previous"
)

// Options say what to register, and with whom.
type Options struct {
	// Engine is one of Targets. To uninstall, it may be empty for all of them.
	Engine string
	// EngineConfig is the engine's config file, if it is not in its usual place.
	EngineConfig string
	// EngineVersion is that of containerd. If it is empty, containerd is asked.
	EngineVersion string
	// Program is the runtime's absolute path.
	Program string
	// Config is the runtime's config file, if it is not in its usual place.
	Config string
	// Profiles each get a runtime name of their own.
	Profiles []string
	// Builds is the profile for the steps of the engine's builds. If it is empty, they stay as they are.
	Builds string
	// OnlyBuilds has Uninstall undo nothing else.
	OnlyBuilds bool
	// Policy is the runtime's config, if it has been read.
	Policy *policy.Config
	// Mistakes are those in the runtime's config. They stop no other profile from being registered.
	Mistakes []policy.Mistake
	// Shim chooses between the shim and the plain runtime. If it is nil, install chooses.
	Shim   *bool
	DryRun bool

	root string // of the usual places; for tests
}

// Edit is a change to one file.
type Edit struct {
	Path    string `json:"path"`
	Remove  bool   `json:"remove,omitempty"`
	Content string `json:"content,omitempty"`
	// Link, if set, makes the file a symbolic link to that path.
	Link string `json:"link,omitempty"`

	mode fs.FileMode
}

// Outcome is what was done, or in a dry run would be.
type Outcome struct {
	DryRun   bool     `json:"dry_run"`
	Runtimes []string `json:"runtimes"`
	Edits    []Edit   `json:"edits"`
	// Next is what the operator has still to do.
	Next []string `json:"next"`
	// Notes give the reason for a choice.
	Notes []string `json:"notes,omitempty"`
	// Warnings are what will not work although the config is right.
	Warnings []Warning `json:"warnings,omitempty"`
	// Mistakes are those in the runtime's config.
	Mistakes []policy.Mistake `json:"config_mistakes,omitempty"`
}

// Warning is a problem with its remedy.
type Warning struct {
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

// handler is one runtime name, with the command line that it stands for.
type handler struct {
	name, program string
	flags         []string
}

func hasHandler(handlers []handler, name string) bool {
	return slices.ContainsFunc(handlers, func(h handler) bool { return h.name == name })
}

// WithStarterProfiles adds those that will be selectable once Install has written the starter config.
// They are none if the node has a config.
func WithStarterProfiles(selectable []string) ([]string, error) {
	var starter struct{ Selectable []string }
	if _, err := os.Lstat(layout.ConfigFile); !errors.Is(err, fs.ErrNotExist) {
		return selectable, nil
	}
	err := toml.Unmarshal([]byte(hardened.ExampleConfig()), &starter)
	return slices.Compact(slices.Sorted(slices.Values(append(starter.Selectable, selectable...)))), err
}

// Install can be repeated. It also removes the names of profiles that are no longer selectable.
func Install(o Options) (Outcome, error) {
	if _, err := os.Stat(filepath.Join(filepath.Dir(o.Program), layout.MonitorProgram)); err != nil {
		return Outcome{}, fmt.Errorf("the monitor belongs beside the runtime: %w", err)
	}
	outcome := newOutcome(o)
	var shared []string
	if o.Config != "" {
		shared = []string{"--config", o.Config}
	} else if _, err := os.Lstat(o.root + layout.ConfigFile); errors.Is(err, fs.ErrNotExist) {
		outcome.add(Edit{Path: o.root + layout.ConfigFile, Content: hardened.ExampleConfig(), mode: 0o644})
	}
	steps, err := o.stepHandlers(shared)
	switch {
	case err != nil:
	case o.Engine == BuildKit:
		err = outcome.coverBuildKit(o, steps)
	case steps != nil:
		err = cmp.Or(outcome.registerRuntimes(o, shared), outcome.coverDockersBuilds(o, steps))
	default:
		err = outcome.registerRuntimes(o, shared)
	}
	if err != nil {
		return Outcome{}, err
	}
	return outcome, outcome.apply()
}

// registerRuntimes plans the runtime's own name, and one for each profile. All have the shared flags.
func (outcome *Outcome) registerRuntimes(o Options, shared []string) error {
	handlers := []handler{{runtimeName, o.Program, shared}}
	for _, profile := range o.Profiles {
		flags := slices.Concat(shared, []string{"--profile", profile})
		handlers = append(handlers, handler{runtimeName + "-" + profile, o.Program, flags})
	}
	for _, h := range handlers {
		outcome.Runtimes = append(outcome.Runtimes, h.name)
	}
	return outcome.register(o, handlers)
}

func newOutcome(o Options) Outcome {
	return Outcome{DryRun: o.DryRun, Runtimes: []string{}, Edits: []Edit{}, Next: []string{}, Mistakes: o.Mistakes}
}
