package allowlist

import (
	"errors"
	"fmt"
	"hardened/internal/environ"
	"hardened/runtime/internal/sealed"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/opencontainers/runc/libcontainer"
	"golang.org/x/sys/unix"
)

// The stage is the last step before a workload that has a list of programs. Landlock forbids mounting,
// so libcontainer's init cannot take the rulesets on. That init runs our own program once more instead.

// StageCommand is the argument with which our program calls [RunStage].
const StageCommand = "confine"

// job is the process as it was asked for.
type job struct {
	// Path is empty if the program is yet to be looked up.
	Path, Cwd string
	Args, Env []string
	Rulesets  []int
}

// AddStage makes a process go through the stage. The caller closes the file once the process has started.
// The stage gets none of the workload's variables, which could steer it while it is still free.
func AddStage(process *libcontainer.Process, path string, rulesets []*os.File) (*os.File, error) {
	const firstExtra = 3
	j := job{Path: path, Cwd: process.Cwd, Args: process.Args, Env: process.Env}
	for _, ruleset := range rulesets {
		j.Rulesets = append(j.Rulesets, firstExtra+len(process.ExtraFiles))
		process.ExtraFiles = append(process.ExtraFiles, ruleset)
	}
	file, err := sealed.New(j)
	if err != nil {
		return nil, err
	}
	process.Args = []string{"/proc/self/exe", StageCommand, strconv.Itoa(firstExtra + len(process.ExtraFiles))}
	process.Env = []string{"GOMAXPROCS=1"}
	process.ExtraFiles = append(process.ExtraFiles, file)
	return file, nil
}

// RunStage returns only if it fails. The caller has locked its thread.
func RunStage() error {
	var j job
	fd, err := strconv.Atoi(strings.Join(os.Args[2:], " "))
	if err == nil {
		err = sealed.Read(os.NewFile(uintptr(fd), "job"), &j)
	}
	if err != nil || len(j.Args) == 0 || len(j.Rulesets) == 0 {
		return errors.New(StageCommand + " is for the runtime's own use")
	}
	for _, ruleset := range j.Rulesets {
		unix.CloseOnExec(ruleset)
		if err := restrictSelf(ruleset); err != nil {
			return err
		}
	}
	// The folder may have been covered by a read-only mount since init entered it.
	if err := os.Chdir(j.Cwd); err != nil {
		return err
	}
	env := environment(j.Env)
	if j.Path == "" {
		if j.Path, err = exec.LookPath(j.Args[0]); err != nil {
			return err
		}
	}
	for {
		if err := syscall.Exec(j.Path, j.Args, env); !errors.Is(err, unix.EINTR) {
			return fmt.Errorf("exec %s: %w", j.Args[0], err)
		}
	}
}

// environment does as libcontainer would have: the last value of a name wins, and HOME is the user's unless it is set.
func environment(asked []string) []string {
	env := slices.DeleteFunc(environ.Compact(asked), func(entry string) bool { return entry == "HOME=" })
	if environ.Get(env, "HOME") == "" {
		env = append(env, "HOME="+os.Getenv("HOME"))
	}
	_ = os.Setenv("PATH", environ.Get(env, "PATH"))
	return env
}
