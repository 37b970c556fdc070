package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/pelletier/go-toml/v2"
)

// HARDENED_TEST_RERUN=workspace reruns tests with the profile workspace in place of default. With the value sudo,
// each container also starts as an ordinary user, and reaches sh or the probe through a program that is setuid root.
var (
	IsAfterSudo      = os.Getenv("HARDENED_TEST_RERUN") == "sudo"
	IsUnderWorkspace = os.Getenv("HARDENED_TEST_RERUN") == "workspace" || IsAfterSudo
)

// sudoer is the user whom the probe makes root.
const sudoer = 4242

// rerunConfig adds nothing to workspace but the sizes of default's caps, which the tests go just past.
const rerunConfig = `default_profile = "rerun"
profiles.debug.extends = "workspace"
profiles.workspace.limits = { memory = "512MiB", cpus = 2, tasks = 1024 }`

// ByProfile picks what a test tries or expects, where the profiles default and workspace differ.
func ByProfile[T any](standard, workspace T) T {
	if IsUnderWorkspace {
		return workspace
	}
	return standard
}

// DefaultProfile is the name of the profile that a container gets unasked.
var DefaultProfile = ByProfile("default", "rerun")

// WithoutSudo has a request start as root in a rerun too, where sudo cannot work: under another profile, or in
// an engine's user namespace that does not map the image's owner.
func WithoutSudo(spec *specs.Spec) *specs.Spec {
	spec.Process.User = specs.User{}
	return spec
}

// WriteConfig writes a config file. In a rerun, what it says of default goes for the profile in default's place.
func WriteConfig(path, text string) error {
	if !IsUnderWorkspace {
		return os.WriteFile(path, []byte(text), 0o644)
	}
	var merged map[string]any
	text = strings.ReplaceAll(text, "profiles.default", "profiles.rerun")
	const parent = `profiles.rerun.extends = "workspace"` // comes last, since an inline table replaces all before it
	for _, layer := range []string{rerunConfig, text, parent} {
		if err := toml.Unmarshal([]byte(layer), &merged); err != nil {
			return err
		}
	}
	content, err := toml.Marshal(merged)
	return errors.Join(err, os.WriteFile(path, content, 0o644))
}

// installSudo puts the probe in the way of a root's sh, so that execs go through it as the first process does.
func installSudo(root string) error {
	sh, passwd := filepath.Join(root, "bin/sh"), filepath.Join(root, "etc/passwd")
	users, err := os.ReadFile(passwd)
	return errors.Join(err,
		os.WriteFile(passwd, fmt.Appendf(users, "sudoer:x:%d:%[1]d::/root:/bin/sh\n", sudoer), 0o644),
		os.Chmod(filepath.Join(root, "bin/probe"), 0o755|os.ModeSetuid),
		os.RemoveAll(sh),
		os.Symlink("probe", sh))
}
