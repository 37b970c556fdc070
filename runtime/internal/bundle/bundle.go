// Package bundle reads what an engine hands to the runtime.
package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/jsonfile"
	"hardened/policy"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontainers/runc/libcontainer/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/opencontainers/selinux/go-selinux"
)

const configName = "config.json"

// Load reads a bundle's config.json, and makes its paths absolute. The folder must be absolute.
func Load(dir string) (*specs.Spec, error) {
	path := filepath.Join(dir, configName)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("JSON specification file %s not found", path)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return decode(dir, file)
}

func decode(dir string, content io.Reader) (*specs.Spec, error) {
	var spec specs.Spec
	if err := jsonfile.Decode(filepath.Join(dir, configName), content, &spec); err != nil {
		return nil, err
	}
	if err := CheckSize(configName, &spec); err != nil {
		return nil, err
	}
	if spec.Root == nil {
		return nil, errors.New("root must be specified")
	}
	if spec.Linux == nil {
		spec.Linux = &specs.Linux{}
	}
	// Not filepath.Join, which would take ".." after a symlink to mean what the kernel does not.
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return dir + "/" + path
	}
	spec.Root.Path = absolute(spec.Root.Path)
	for i, mount := range spec.Mounts {
		if policy.IsBind(mount) {
			spec.Mounts[i].Source = absolute(mount.Source)
		}
	}
	return &spec, cmp.Or(CheckProcess(spec.Process), checkArchitectures(spec.Linux.Seccomp))
}

// checkArchitectures does libcontainer's check, since libcontainer never sees the request's own filter.
func checkArchitectures(filter *specs.LinuxSeccomp) error {
	if filter == nil || filter.DefaultAction == "" {
		return nil
	}
	for _, arch := range filter.Architectures {
		if _, err := seccomp.ConvertStringToArch(string(arch)); err != nil {
			return err
		}
	}
	return nil
}

// CheckProcess rejects a process that cannot run, in runc's words, or that is too large.
func CheckProcess(process *specs.Process) error {
	switch {
	case process == nil:
		return errors.New("process property must not be empty")
	case process.Cwd == "":
		return errors.New("Cwd property must not be empty") //nolint:staticcheck // runc's text
	case !filepath.IsAbs(process.Cwd):
		return errors.New("Cwd must be an absolute path") //nolint:staticcheck // runc's text
	case len(process.Args) == 0:
		return errors.New("args must not be empty")
	case process.SelinuxLabel != "" && !selinux.GetEnabled():
		return errors.New("selinux label is specified in config, but selinux is disabled or not supported")
	}
	return CheckSize("the process", process)
}
