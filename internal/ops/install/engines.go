package install

import (
	"errors"
	"io/fs"
	"maps"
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

type engine struct {
	daemon     string
	takesFlags bool
	open       func(Options) (setup, error)
}

var engines = map[string]engine{
	"docker":     {"dockerd", true, openDocker},
	"containerd": {"containerd", false, openContainerd},
	"k3s":        {"k3s", false, openK3s},
	"rke2":       {"rke2", false, openK3s},
}

// Engines names the engines that the runtime can be registered with.
func Engines() []string { return slices.Sorted(maps.Keys(engines)) }

// IsPresent reports whether an engine is on PATH, or has the runtime in its config.
func IsPresent(o Options) bool {
	_, err := exec.LookPath(engines[o.Engine].daemon)
	return err == nil || IsRegistered(o)
}

// IsRegistered reports whether any file of an engine's config names the runtime, to any effect or none.
func IsRegistered(o Options) bool {
	s, err := engines[o.Engine].open(o)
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
	file.content, file.exists = content, true
	return file, err
}

func contents(files []configFile) (all [][]byte) {
	for _, file := range files {
		all = append(all, file.content)
	}
	return all
}

func joined(files []configFile) []byte { return slices.Concat(contents(files)...) }
