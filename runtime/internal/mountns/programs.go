package mountns

import (
	"cmp"
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/environ"
	"hardened/policy"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// maxMatches bounds the mounts that one glob makes.
const maxMatches = 256

// Programs returns what an entry of a list of programs matches, which may be nothing.
func Programs(entry string) ([]policy.Program, error) {
	glob, isFolder := strings.CutSuffix(entry, "/**")
	matches, _ := filepath.Glob(glob)
	if len(matches) > maxMatches {
		why := fmt.Sprintf("it matches more than %d files; end it with /** to allow a whole folder", maxMatches)
		return nil, policy.Refuse(codes.ConfigMistake, "the programs "+entry, why, nil)
	}
	var programs []policy.Program
	for _, match := range matches {
		program, info, err := resolve(match)
		switch {
		case err != nil, program.Target == "/":
		case isFolder && info.IsDir(), !isFolder && info.Mode().IsRegular():
			program.IsFolder = isFolder
			programs = append(programs, program)
		case glob == match && info.IsDir():
			why := fmt.Sprintf("it is a folder; write %q for all that is in it", entry+"/**")
			return nil, policy.Refuse(codes.ConfigMistake, "the program "+entry, why, nil)
		}
	}
	return programs, nil
}

// Loaders returns the image's dynamic loaders, without which no program that needs a library could start.
// Each has a name by which the monitor knows it, and ends it if it is run as a program.
func Loaders() (loaders []policy.Program) {
	for _, glob := range []string{"/lib*/ld-linux*.so.*", "/lib/ld-musl-*.so.1"} {
		found, _ := Programs(glob)
		loaders = append(loaders, slices.DeleteFunc(found, func(p policy.Program) bool {
			name := path.Base(p.Target)
			return !strings.HasPrefix(name, "ld-linux") && !strings.HasPrefix(name, "ld-musl") &&
				!strings.HasPrefix(name, "ld-2.")
		})...)
	}
	return loaders
}

func resolve(name string) (program policy.Program, info os.FileInfo, err error) {
	folder, base := path.Split(name)
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return program, nil, err
	}
	program.Name = path.Join(folder, base)
	if program.Target, err = filepath.EvalSymlinks(program.Name); err == nil {
		info, err = os.Stat(program.Target)
	}
	return program, info, err
}

// Command finds the program that a process would start. Its errors have the words of runc's, which engines go by.
func Command(process *specs.Process) (policy.Command, error) {
	// Not path.Join: .. after a link is not the same as cutting the link out.
	fromCwd := func(name string) string {
		if path.IsAbs(name) {
			return name
		}
		return process.Cwd + "/" + name
	}
	command := policy.Command{Args: process.Args, Follow: func(name string) (string, bool) {
		target, err := securejoin.SecureJoin("/", fromCwd(name))
		return target, err == nil
	}}
	name := process.Args[0]
	failure := exec.ErrNotFound
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		candidates = nil
		for _, folder := range filepath.SplitList(environ.Get(process.Env, "PATH")) {
			candidates = append(candidates, path.Join(folder, name))
		}
	}
	for _, candidate := range candidates {
		program, info, err := resolve(fromCwd(candidate))
		if err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			command.Program = program
			return command, nil
		}
		if candidate == name {
			_, statErr := os.Stat(fromCwd(name))
			failure = cmp.Or(statErr, os.ErrPermission)
		}
	}
	return command, &exec.Error{Name: name, Err: failure}
}
