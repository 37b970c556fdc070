package install

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// The CRI plugin's name in each version of the config. That of version 3 holds for later ones.
const (
	criPlugin1 = "cri"
	criPlugin2 = "io.containerd.grpc.v1.cri"
	criPlugin3 = "io.containerd.cri.v1.runtime"
)

type table = map[string]any

// containerdFile is the part of one file that matters here.
type containerdFile struct {
	Version  int
	Imports  []string
	Disabled []string `toml:"disabled_plugins"`
	Plugins  map[string]table
}

// criConfig is the CRI plugin's table "containerd".
type criConfig struct {
	DefaultName string `toml:"default_runtime_name"`
	Runtimes    map[string]criRuntime
}

type criRuntime struct {
	Type        string   `toml:"runtime_type"`
	Path        string   `toml:"runtime_path"`
	Annotations []string `toml:"pod_annotations"`
	Options     struct {
		BinaryName    string
		SystemdCgroup bool
	}
}

func (c criConfig) standard() string { return cmp.Or(c.DefaultName, "runc") }

// usesSystemd gives the kubelet's cgroup driver, which all the runtimes of a node must use.
func (c criConfig) usesSystemd() bool {
	return c.Runtimes[c.standard()].Options.SystemdCgroup || c.Runtimes["runc"].Options.SystemdCgroup
}

func parseContainerdFile(content []byte) (file containerdFile, _ error) {
	err := toml.Unmarshal(plaintext.Decode(content), &file)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return file, err
}

func (f containerdFile) cri(plugin string) table {
	cri, _ := f.Plugins[plugin]["containerd"].(table)
	return cri
}

func decodeCRI(cri table) (config criConfig, _ error) {
	text, err := toml.Marshal(cri)
	if err == nil {
		err = toml.Unmarshal(text, &config)
	}
	return config, err
}

// readWithImports returns a config and what it imports, in containerd's order, which is breadth first.
// With an error, it returns what could be read. No release imports a folder that the config does not name.
func (r release) readWithImports(path string) (files []configFile, problem error) {
	var patterns []string
	for pending := []string{path}; len(pending) > 0; pending = pending[1:] {
		file, err := readConfigFile(pending[0])
		if slices.ContainsFunc(files, func(f configFile) bool { return f.path == file.path }) {
			continue
		}
		parsed, parseErr := parseContainerdFile(file.content)
		if !file.exists && len(files) > 0 {
			err = errors.New("it is imported, and missing")
		}
		err = cmp.Or(err, parseErr)
		if err != nil && problem == nil {
			problem = fmt.Errorf("%s: %w", file.path, err)
		}
		files = append(files, file)
		for _, pattern := range parsed.Imports {
			isGlob := strings.Contains(pattern, "*")
			start := filepath.Dir(pending[0])
			if filepath.IsAbs(pattern) || isGlob && !r.globsBesideConfig() {
				start = "/" // where systemd starts a service
			}
			matches := []string{filepath.Join(start, pattern)}
			if isGlob {
				patterns = append(patterns, matches[0])
				matches, _ = filepath.Glob(matches[0])
			}
			pending = append(pending, matches...)
		}
	}
	for i, file := range files {
		files[i].takesNoBackup = slices.ContainsFunc(patterns, func(pattern string) bool {
			isMatch, _ := filepath.Match(pattern, file.path+originalSuffix)
			return isMatch
		})
	}
	return files, problem
}

// loadedConfig is a config and its imports, as one release reads them.
type loadedConfig struct {
	release release
	files   []containerdFile
}

// version is that of the last file that gives one.
func (l loadedConfig) version() int {
	version := 1
	for _, file := range l.files {
		version = cmp.Or(file.Version, version)
	}
	return version
}

func criPluginOf(version int) string {
	return []string{criPlugin1, criPlugin2, criPlugin3}[min(max(version, 1), 3)-1]
}

// pluginIn returns the name under which a file configures runtimes.
func (l loadedConfig) pluginIn(file containerdFile) string {
	switch {
	case !l.release.mergesPlugins():
		return criPluginOf(l.version())
	case file.cri(criPlugin3) != nil:
		return criPlugin3
	}
	return criPluginOf(max(cmp.Or(file.Version, l.version()), 2))
}

// lastWithDefault returns the index of the last file that makes a runtime the default, or else of the main file.
func (l loadedConfig) lastWithDefault(name string) int {
	for i, file := range slices.Backward(l.files) {
		if own, _ := decodeCRI(file.cri(l.pluginIn(file))); own.DefaultName == name {
			return i
		}
	}
	return 0
}

func (l loadedConfig) hasNoCRI() bool {
	isCRI := func(name string) bool { return name == criPlugin1 || name == criPlugin2 || name == criPlugin3 }
	return slices.ContainsFunc(l.files, func(f containerdFile) bool { return slices.ContainsFunc(f.Disabled, isCRI) })
}

// effective returns the runtimes that containerd ends up with, apart from its built-in one.
func (l loadedConfig) effective() (criConfig, error) {
	var merged, older table
	for _, file := range l.files {
		switch plugin := criPluginOf(l.version()); {
		case l.release.migratesEachFile():
			merged = merge(merged, migrate(file.cri(criPlugin3), file.cri(criPlugin2), file.Version < 4))
		case l.release.mergesPlugins():
			merged = merge(merged, file.cri(criPlugin3))
			older = merge(older, file.cri(criPlugin2))
		case file.Plugins[plugin] != nil:
			merged = file.cri(plugin)
		}
	}
	return decodeCRI(migrate(merged, older, l.version() < 3))
}

// migrate adds the keys of version 2 that those of version 3 lack. It does not look inside them.
func migrate(newer, older table, isDue bool) table {
	migrated := table{}
	if isDue {
		maps.Copy(migrated, older)
	}
	maps.Copy(migrated, newer)
	return migrated
}

// merge lays one table over another: tables merge by key, and any other value is replaced.
func merge(under, over table) table {
	merged := table{}
	maps.Copy(merged, under)
	for key, value := range over {
		if inner, isTable := value.(table); isTable {
			earlier, _ := merged[key].(table)
			value = merge(earlier, inner)
		}
		merged[key] = value
	}
	return merged
}
