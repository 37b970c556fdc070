package container

import (
	"cmp"
	"errors"
	"hardened/internal/environ"
	"hardened/internal/linux"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// dyingTime is how long the first process may outlast the others.
const dyingTime = 500 * time.Millisecond

// Start starts a process, which leads a session and a process group. The caller waits for it, and closes it.
func (c *Container) Start(command lasting.Command) (*Child, error) {
	handle := <-c.starters
	defer func() { c.starters <- handle }()
	process, err := c.describe(command)
	if err == nil && handle == nil {
		handle, err = existing.Load(c.id)
	}
	if err != nil {
		return nil, err
	}
	child := &Child{Outputs: map[lasting.Stream]*os.File{}, HasRelay: c.terms.HasRelay()}
	before, _ := c.watched.OOMKillCount() // it fails only once the sandbox is gone
	child.hasMetOOMKill = func() bool {
		now, _ := c.watched.OOMKillCount()
		return now > before
	}
	if err := child.exec(handle, process, command.HasStdin); err != nil {
		child.Close()
		return nil, c.explain(err)
	}
	return child, nil
}

// explain is for a start that has failed. It may have been among the first to go in a container that is being killed.
func (c *Container) explain(err error) error {
	if _, isRefusal := errors.AsType[*policy.Refusal](err); isRefusal {
		return err
	}
	_ = linux.Control(c.first, func(fd int) error {
		linux.Poll(fd, unix.POLLIN, dyingTime)
		return nil
	})
	if c.status() == "stopped" || errors.Is(err, monitorapi.ErrUnknownContainer) {
		return holderapi.ErrEnded
	}
	return err
}

func (c *Container) describe(command lasting.Command) (*specs.Process, error) {
	user, err := c.root.User(cmp.Or(command.User, lasting.DefaultUser))
	if err != nil {
		return nil, err
	}
	process := newProcess(c.terms.Profile, specs.User{UID: user.UID, GID: user.GID, AdditionalGids: user.Groups})
	process.Args = command.Args
	if process.Cwd, err = c.root.Folder(user, command.Dir); err != nil {
		return nil, err
	}
	env := []string{"HOME=" + user.Home, "USER=" + user.Name, "LOGNAME=" + user.Name, "SHELL=" + user.Shell}
	if size := command.Terminal; size != nil {
		process.Terminal = true
		process.ConsoleSize = &specs.Box{Height: uint(cmp.Or(size.Rows, 24)), Width: uint(cmp.Or(size.Columns, 80))}
		env = append(env, "TERM=xterm-256color")
	}
	env = append(env, c.env...)
	env = append(env, "PATH="+withOwnPrograms(environ.Get(c.env, "PATH"), user.Home))
	for _, name := range slices.Sorted(maps.Keys(command.Env)) {
		env = append(env, name+"="+command.Env[name])
	}
	process.Env = environ.Compact(env)
	return process, c.root.CheckProgram(process.Args[0], process.Cwd, environ.Get(env, "PATH"))
}

// withOwnPrograms adds to a PATH the folder where pip and npm put a user's programs.
func withOwnPrograms(path, home string) string {
	own := filepath.Join(home, ".local/bin")
	folders := filepath.SplitList(path)
	if slices.Contains(folders, own) {
		return path
	}
	return strings.Join(slices.Insert(folders, 0, own), ":")
}

func (c *Child) exec(handle *runtime.Container, process *specs.Process, hasStdin bool) (err error) {
	var stdio [3]*os.File
	defer func() { closeAll(stdio[:]...) }()
	if !process.Terminal {
		if err := c.makePipes(&stdio, hasStdin); err != nil {
			return err
		}
	}
	// The service admits nobody to a paused sandbox. One that is frozen all the same is most likely being copied.
	options := runtime.ExecOptions{WantsControl: true, IgnorePaused: true}
	var started runtime.Child
	c.onHost, err = ours.Start(func() (_ int, err error) {
		started, err = handle.ExecChild(process, options, stdio)
		return started.PID, err
	})
	c.control = started.Control
	if started.Terminal != nil {
		c.Input = started.Terminal
		c.Outputs[lasting.Terminal] = started.Terminal
	}
	if err != nil {
		return err
	}
	closeAll(stdio[:]...)
	if err := c.readPID(); err != nil {
		return errors.Join(err, c.abort())
	}
	return nil
}
