package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const (
	blockStart = "# hardened install writes from here"
	blockEnd   = "# to here."
	// newConfig is of a version that containerd 1 and 2 both read.
	newConfig = "version = 2\n"
)

var ourBlock = regexp.MustCompile(`(?s)\r?\n?` + blockStart + `.*?` + regexp.QuoteMeta(blockEnd) + `\r?\n?`)

// criRuntimes is the part of containerd's config that matters here.
type criRuntimes struct {
	DefaultName string `toml:"default_runtime_name"`
	Runtimes    map[string]struct {
		Path    string `toml:"runtime_path"`
		Options struct {
			BinaryName    string
			SystemdCgroup bool
		}
	}
}

// registerWithContainerd keeps our handlers in one marked block at the end, so that the rest keeps its comments.
func registerWithContainerd(o Options, config []byte, handlers []handler) ([]byte, error) {
	rest := ourBlock.ReplaceAll(plaintext.Decode(config), nil)
	isNew := len(bytes.TrimSpace(rest)) == 0 || string(rest) == newConfig
	if isNew {
		rest = []byte(newConfig)
	}
	plugin, cri, err := readContainerdConfig(rest)
	if err != nil {
		return nil, err
	}
	standard := cmp.Or(cri.DefaultName, "runc")
	_, isDefined := cri.Runtimes[standard]
	if hasOurName(standard) && !isDefined && !hasHandler(handlers, standard) {
		return nil, fmt.Errorf("%q is the default_runtime_name; choose another first, knowing that containers then get no floor", standard)
	}
	for name, runtime := range cri.Runtimes {
		// A tool that rewrites the config drops the comments that mark the block.
		program := cmp.Or(runtime.Options.BinaryName, runtime.Path)
		if hasHandler(handlers, name) || name == runtimeName && o.isOurProgram(program) || isOurWrapper(o, program) || filepath.Dir(program) == o.linkDir("containerd") {
			return nil, fmt.Errorf("the runtime %q is defined outside the block that install writes; remove it first", name)
		}
	}
	if len(handlers) == 0 && isNew {
		return nil, nil
	} else if len(handlers) == 0 {
		return rest, nil
	}

	table := fmt.Sprintf("plugins.%q.containerd.runtimes", plugin)
	block := []string{"", blockStart}
	if !isDefined && standard == "runc" {
		// containerd 1 forgets its built-in runtime once the config lists any.
		block = append(block, "["+table+".runc]", `  runtime_type = "io.containerd.runc.v2"`)
	}
	// All the runtimes of a node must use the kubelet's cgroup driver.
	systemd := cri.Runtimes[standard].Options.SystemdCgroup || cri.Runtimes["runc"].Options.SystemdCgroup
	for _, h := range handlers {
		block = append(append(block, "["+table+"."+h.name+"]", `  pod_annotations = ["hardened.*"]`), containerdKeys(h, systemd)...)
	}
	registered := slices.Concat(rest, []byte(strings.Join(append(block, blockEnd, ""), "\n")))
	if _, _, err := readContainerdConfig(registered); err != nil {
		return nil, fmt.Errorf("its runtimes cannot be added to, perhaps because they are an inline table: %w", err)
	}
	return registered, nil
}

func containerdKeys(h handler, systemd bool) []string {
	if !isShim(h.program) {
		return []string{`  runtime_type = "io.containerd.runc.v2"`, fmt.Sprintf("  options = { BinaryName = %q, SystemdCgroup = %t }", h.program, systemd)}
	}
	return []string{fmt.Sprintf(`  runtime_type = "io.containerd.%s.v1"`, h.name), fmt.Sprintf("  runtime_path = %q", h.program)}
}

func applyToContainerd([]byte) string { return "To apply it, run: systemctl restart containerd" }

// readContainerdConfig also returns the name that the config's version gives to the CRI plugin.
func readContainerdConfig(content []byte) (plugin string, cri criRuntimes, err error) {
	var config struct {
		Version  int
		Disabled []string `toml:"disabled_plugins"`
		Plugins  map[string]struct{ Containerd criRuntimes }
	}
	if err := toml.Unmarshal(content, &config); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return "", cri, err
	}
	plugin = "io.containerd.cri.v1.runtime"
	if config.Version == 2 {
		plugin = "io.containerd.grpc.v1.cri"
	}
	switch {
	case slices.Contains(config.Disabled, "cri"), slices.Contains(config.Disabled, plugin):
		err = errors.New("its CRI plugin is disabled, as for Docker's own containerd; for Docker, run: hardened install docker")
	case config.Version < 2:
		err = errors.New("it has no version, or version 1; convert it with: containerd config migrate")
	}
	return plugin, config.Plugins[plugin].Containerd, err
}
