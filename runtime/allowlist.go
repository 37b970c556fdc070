package runtime

import (
	"errors"
	"fmt"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"hardened/runtime/internal/allowlist"
	"hardened/runtime/internal/mountns"
	"io/fs"
	"os"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// rulesets are a container's, by scope. The profile's own has the empty name. It is there even
// if it lists no programs, since only a process under Landlock is kept from tampering with the stage of a later exec.
type rulesets map[string]*allowlist.Ruleset

func newRulesets(task policy.Task) (_ rulesets, err error) {
	if !task.HasAllowlist() {
		return nil, nil
	}
	all := rulesets{}
	for _, tool := range scopesOf(task) {
		ruleset, err := allowlist.New(tool.Programs != nil, tool.Writable != nil)
		if err != nil {
			all.files().Close()
			return nil, err
		}
		all[tool.Name] = ruleset
	}
	return all, nil
}

func scopesOf(task policy.Task) []policy.Tool {
	return append([]policy.Tool{{Programs: task.Programs}}, task.Tools...)
}

func (all rulesets) files() monitorapi.Files {
	files := monitorapi.Files{}
	for scope, ruleset := range all {
		files[monitorapi.RulesetFile(scope)] = ruleset.File
	}
	return files
}

// layers returns the rulesets of a process in a scope. The kernel lets it do only what both allow.
func layers(files monitorapi.Files, scope string) (layers []*os.File, err error) {
	for _, name := range slices.Compact([]string{"", scope}) {
		if files[monitorapi.RulesetFile(name)] == nil {
			return nil, fmt.Errorf("the ruleset of the scope %q is lost", name)
		}
		layers = append(layers, files[monitorapi.RulesetFile(name)])
	}
	return layers, nil
}

// fill gives the rulesets their rules, and makes the files that they allow read-only. It runs inside a container that has not started.
func (all rulesets) fill(task policy.Task) (policy.Allowlists, error) {
	if !mountns.HasProc() {
		return nil, &policy.Refusal{What: "a container whose /proc is covered", Why: "its list of programs is put in force from there"}
	}
	lists, loaders, frozen := policy.Allowlists{}, mountns.Loaders(), map[string]bool{}
	allow := func(ruleset *allowlist.Ruleset, program policy.Program) error {
		return withHandle(program.Target, func(handle int) error {
			if !frozen[program.Target] && !task.Filesystem.Lists(program.Target) {
				if mountns.HasWritableAlias(handle) {
					return &policy.Refusal{
						What: "the program " + program.Target, Why: "it has another hard link, through which it could be overwritten",
						Hint: `to permit it, make its mount read-only, as filesystem.mode = "temp_only" does`,
					}
				}
				if err := mountns.Freeze(handle); err != nil {
					return fmt.Errorf("make %s read-only: %w", program.Target, err)
				}
				frozen[program.Target] = true
			}
			return ruleset.GrantExecute(handle)
		})
	}
	for _, tool := range scopesOf(task) {
		if err := grantWrites(all[tool.Name], tool); err != nil {
			return nil, err
		}
		if tool.Programs == nil {
			continue
		}
		entries := make([][]policy.Program, len(tool.Programs))
		for i, entry := range tool.Programs {
			var err error
			if entries[i], err = mountns.Programs(entry); err != nil {
				return nil, err
			}
		}
		for _, program := range append(slices.Concat(entries...), loaders...) {
			if err := allow(all[tool.Name], program); err != nil {
				return nil, err
			}
		}
		lists[tool.Name] = entries
	}
	return lists, nil
}

// harmlessDevices stay writable in every scope.
var harmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/console", "/dev/pts"}

func grantWrites(ruleset *allowlist.Ruleset, tool policy.Tool) error {
	if err := withHandle("/", ruleset.GrantMoves); err != nil || tool.Writable == nil {
		return err
	}
	for _, device := range harmlessDevices {
		if err := withHandle(device, ruleset.GrantOverwrite); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, path := range tool.Writable {
		if err := withHandle(path, ruleset.GrantWrite); errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ELOOP) {
			return &policy.Refusal{
				What: fmt.Sprintf("the writable path %s of the scope %s", path, tool.Name), Why: "the container must have it from the start, with no link on the way",
			}
		} else if err != nil {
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

// vet returns the scope of a process and the file that it starts, or says why it may not. It runs inside the container.
func (s *saved) vet(process *specs.Process, needsScope bool) (scope, program string, err error) {
	command, err := mountns.Command(process)
	if err == nil && needsScope {
		scope, err = s.Terms.ChooseTool(command, s.Allowlists)
	}
	if err != nil {
		return "", "", err
	}
	program = command.Program.Target
	if lacking, ok := s.Allowlists.Permits(scope, program); !ok {
		// Docker chooses the exit code 126 by these words.
		return "", "", &policy.Refusal{What: "the program " + program, Why: "permission denied, as programs does not list it", Hint: s.Terms.Profile.ProgramHint(lacking, program)}
	}
	return scope, command.Program.Name, nil // a script learns the name by which it was called
}
