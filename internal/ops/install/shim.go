package install

import (
	"bytes"
	"errors"
	"fmt"
	"hardened/internal/layout"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// leastDockerForShim is the first that is tested with it.
const leastDockerForShim = 26

func (o Options) shim() string { return filepath.Join(filepath.Dir(o.Program), layout.ShimProgram) }

func isShim(path string) bool {
	_, isKnown := layout.ProfileOfShim(filepath.Base(path))
	return isKnown
}

// choosesShim avoids the shim where it has a drawback, unless the operator has asked for it.
func (outcome *Outcome) choosesShim(o Options, s setup) (bool, error) {
	config := joined(s.files())
	isTaken, drawback := s.shim()
	usesShim, err := o.prefersShim(isTaken, config)
	switch {
	case !usesShim || drawback == "":
		return usesShim, err
	case o.Shim == nil && !bytes.Contains(config, []byte(shimWasAsked)):
		outcome.Notes = append(outcome.Notes, "The handlers run the plain runtime: "+drawback+".")
		return false, nil
	}
	outcome.Warnings = append(outcome.Warnings, Warning{drawback, "run: hardened install --shim=false " + o.Engine})
	return true, nil
}

// prefersShim keeps to what a config has already, and else prefers the shim.
func (o Options) prefersShim(isTaken bool, config []byte) (bool, error) {
	_, obstacle := os.Stat(o.shim())
	if obstacle != nil {
		obstacle = fmt.Errorf("the shim belongs beside the runtime: %w", obstacle)
	}
	switch registered := o.programsIn(config); {
	case o.Shim != nil && !*o.Shim:
		return false, nil
	case o.Config != "" && o.Shim == nil:
		return false, nil
	case o.Config != "":
		return false, errors.New("the shim reads only " + layout.ConfigFile + "; leave out --config or --shim")
	case o.Shim == nil && len(registered) == 0:
		return obstacle == nil && isTaken, nil
	case o.Shim == nil && !slices.ContainsFunc(registered, isShim):
		return false, nil
	}
	return obstacle == nil, obstacle
}

// dockerMajor is zero if there is no dockerd to ask.
func dockerMajor() (major int) {
	output, _ := exec.Command("dockerd", "--version").Output()
	_, _ = fmt.Sscanf(string(output), "Docker version %d", &major)
	return major
}

// linkDir has the engine's links to the shim, whose names pin profiles.
func (o Options) linkDir() string { return filepath.Join(o.root+wrapperDir, o.Engine) }

// linkShim plans a link for each handler that pins a profile, and returns handlers that run the shim.
func (outcome *Outcome) linkShim(o Options, handlers []handler) []handler {
	handlers = slices.Clone(handlers)
	for i, h := range handlers {
		handlers[i].program = o.shim()
		if profile := flagValue(h.flags, "--profile"); profile != "" {
			handlers[i].program = filepath.Join(o.linkDir(), layout.ShimFor(profile))
			if old, _ := os.Readlink(handlers[i].program); old != o.shim() {
				outcome.add(Edit{Path: handlers[i].program, Link: o.shim()})
			}
		}
	}
	return handlers
}

// unlinkShim plans the removal of the links that a config no longer names. It is only for uninstalling,
// since containerd forgets a running container whose shim it cannot find.
func (outcome *Outcome) unlinkShim(o Options, config []byte) {
	links, _ := filepath.Glob(filepath.Join(o.linkDir(), layout.ShimFor("*")))
	for _, link := range links {
		if !bytes.Contains(config, []byte(link)) {
			outcome.add(Edit{Path: link, Remove: true})
		}
	}
}

func replaceLink(path, target string) error {
	_ = os.Remove(path + ".new")
	if err := os.Symlink(target, path+".new"); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
