// Package allowlist holds a container's processes to their programs and writable paths, with Landlock.
package allowlist

import (
	"errors"
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"hardened/runtime/internal/mountns"
	"io/fs"
	"os"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// Rulesets are a container's, by scope. The profile's own has the empty name. It is there even if it lists
// no programs, since only a process under Landlock is kept from tampering with the stage of a later exec.
type Rulesets map[string]*ruleset

// New returns empty rulesets, or nil for a task that needs none. The caller closes their files, also after an error.
func New(task policy.Task) (Rulesets, error) {
	if !task.HasAllowlist() {
		return nil, nil
	}
	all := Rulesets{}
	for _, scope := range scopesOf(task) {
		made, err := newRuleset(scope.Programs != nil, scope.Writable != nil)
		if err != nil {
			return all, err
		}
		all[scope.Name] = made
	}
	return all, nil
}

func scopesOf(task policy.Task) []policy.Tool {
	return append([]policy.Tool{{Programs: task.Programs}}, task.Tools...)
}

// Files returns the rulesets as the monitor keeps them for later execs.
func (all Rulesets) Files() monitorapi.Files {
	files := monitorapi.Files{}
	for scope, ruleset := range all {
		files[monitorapi.RulesetFile(scope)] = ruleset.File
	}
	return files
}

// Layers returns the rulesets of a process in a scope, if the task has any. The kernel lets it do only what both allow.
func Layers(task policy.Task, files monitorapi.Files, scope string) (layers []*os.File, err error) {
	if !task.HasAllowlist() {
		return nil, nil
	}
	for _, name := range slices.Compact([]string{"", scope}) {
		layer := files[monitorapi.RulesetFile(name)]
		if layer == nil {
			return nil, fmt.Errorf("the ruleset of the scope %q is lost", name)
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

// Fill gives the rulesets their rules, and makes the programs that they allow read-only.
// It runs among the mounts of a container that has not started.
func (all Rulesets) Fill(task policy.Task) (policy.Allowlists, error) {
	if !mountns.HasProc() {
		const why = "its list of programs is put in force from there"
		return nil, policy.Refuse(codes.Mount, "a container whose /proc is covered", why, nil)
	}
	lists := policy.Allowlists{}
	loaders := mountns.Loaders()
	frozen := map[string]bool{}
	for _, scope := range scopesOf(task) {
		ruleset := all[scope.Name]
		if err := grantWrites(ruleset, scope); err != nil {
			return nil, err
		}
		if scope.Programs == nil {
			continue
		}
		entries := make([][]policy.Program, len(scope.Programs))
		for i, entry := range scope.Programs {
			var err error
			if entries[i], err = mountns.Programs(entry); err != nil {
				return nil, err
			}
		}
		for _, program := range append(slices.Concat(entries...), loaders...) {
			path := program.Target
			err := withHandle(path, func(handle int) error {
				if !frozen[path] && !task.Filesystem.Lists(path) {
					if err := freeze(handle, path); err != nil {
						return err
					}
					frozen[path] = true
				}
				return ruleset.grant(handle, execute)
			})
			if err != nil {
				return nil, err
			}
		}
		lists[scope.Name] = entries
	}
	return lists, nil
}

func freeze(handle int, path string) error {
	if mountns.HasWritableAlias(handle) {
		const why = "it has another hard link, through which it could be overwritten"
		fix := &policy.Fix{Advice: `to permit it, make its mount read-only, as filesystem.mode = "temp_only" does`}
		return policy.Refuse(codes.Program, "the program "+path, why, fix)
	}
	if err := mountns.Freeze(handle); err != nil {
		return fmt.Errorf("make %s read-only: %w", path, err)
	}
	return nil
}

// harmlessDevices stay writable in every scope.
var harmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/console", "/dev/pts"}

func grantWrites(ruleset *ruleset, scope policy.Tool) error {
	// Files may move between folders, as far as that gains them nothing.
	if err := ruleset.grantPath("/", refer); err != nil || scope.Writable == nil {
		return err
	}
	for _, device := range harmlessDevices {
		if err := ruleset.grantPath(device, fileWrites); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, path := range scope.Writable {
		err := ruleset.grantPath(path, writes)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ELOOP) {
			what := fmt.Sprintf("the writable path %s of the scope %s", path, scope.Name)
			const why = "the container must have it from the start, with no link on the way"
			return policy.Refuse(codes.Volume, what, why, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func withHandle(path string, use func(handle int) error) error {
	handle, err := mountns.Open(path)
	if err != nil {
		return err
	}
	defer unix.Close(handle)
	return use(handle)
}

// Check returns the scope of a process and the file that it starts, or says why it may not start.
// It runs among the container's mounts.
func Check(terms policy.Terms, lists policy.Allowlists, p *specs.Process, needsScope bool) (string, string, error) {
	var scope string
	command, err := mountns.Command(p)
	if err == nil && needsScope {
		scope, err = terms.ChooseTool(command, lists)
	}
	if err != nil {
		return "", "", err
	}
	program := command.Program.Target
	if lacking, ok := lists.Permits(scope, program); !ok {
		const why = "permission denied, as programs does not list it" // Docker chooses the exit code 126 by these words
		fix := terms.Profile.FixFor(policy.Attempt{Code: codes.Program, Scope: lacking, Subject: program})
		return "", "", policy.Refuse(codes.Program, "the program "+program, why, fix)
	}
	return scope, command.Program.Name, nil // a script learns the name by which it was called
}
