package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// setup is an engine's config as this node has it.
type setup interface {
	// files are those that may have handlers of ours.
	files() []configFile
	// register returns the content of each of the files, such that the engine has just these handlers of ours.
	// A file with nothing left in it is nil.
	register(handlers []handler) ([][]byte, error)
	// strip does the same for one file and no handlers.
	strip(content []byte) ([]byte, error)
	// shim says whether the engine takes the shim, and what would not work through it.
	shim() (isTaken bool, drawback string)
	// apply says how to make the engine take up an edit that leaves this content.
	apply(content []byte) string
}

// Engines names the engines that the runtime can be registered with.
func Engines() []string { return []string{"containerd", "docker", "k3s", "rke2"} }

// BuildKit names buildkitd, which has no runtime names, and runs only the steps of builds.
const BuildKit = "buildkit"

// Targets names all that Install takes as an engine.
func Targets() []string { return append(Engines(), BuildKit) }

func (o Options) open() (setup, error) {
	switch o.Engine {
	case "containerd":
		return openContainerd(o), nil
	case "docker":
		return openDocker(o)
	case BuildKit:
		return openBuildKit(o)
	case "k3s", "rke2":
		return openK3s(o)
	}
	return nil, fmt.Errorf("unknown engine %q", o.Engine)
}

// takesFlags reports whether the engine can pass flags to a runtime.
func (o Options) takesFlags() bool { return o.Engine == "docker" }

// IsPresent reports whether an engine is on PATH, or has the runtime in its config.
func IsPresent(o Options) bool {
	daemon := o.Engine
	if daemon == "docker" || daemon == BuildKit {
		daemon += "d"
	}
	_, err := exec.LookPath(daemon)
	return err == nil || IsRegistered(o)
}

// IsRegistered reports whether any file of an engine's config names the runtime, to any effect or none.
func IsRegistered(o Options) bool {
	s, err := o.open()
	return err == nil && o.isUsedBy(joined(s.files()))
}

// configFile is one file of an engine's config, which may be yet to be made.
type configFile struct {
	path    string // with links followed, so that a link stays a link
	content []byte
	exists  bool
	mode    fs.FileMode
	// takesNoBackup means that the engine would load a backup that is beside the file.
	takesNoBackup bool
}

func readConfigFile(path string) (configFile, error) {
	file := configFile{path: path, mode: 0o644}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		file.path = target
	}
	if info, err := os.Stat(file.path); err == nil {
		file.mode = info.Mode().Perm() // it may hold a proxy's password
	}
	content, err := os.ReadFile(file.path)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	}
	file.content = content
	file.exists = true
	return file, err
}

func contents(files []configFile) (all [][]byte) {
	for _, file := range files {
		all = append(all, file.content)
	}
	return all
}

func joined(files []configFile) []byte { return slices.Concat(contents(files)...) }
