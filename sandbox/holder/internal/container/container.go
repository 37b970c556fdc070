// Package container creates a lasting sandbox's container, and starts processes in it.
package container

import (
	"errors"
	"fmt"
	"hardened/internal/children"
	"hardened/internal/linux"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/holder/internal/view"
	"hardened/sandbox/internal/holderapi"
	"os"

	"golang.org/x/sys/unix"
)

// maxStarting bounds the processes that are on their way in. Each takes several of the sandbox's tasks meanwhile,
// and as much of our memory as the sandbox's /etc/passwd makes it.
const maxStarting = 4

var (
	ours     children.Set
	existing = &runtime.Runtime{Root: holderapi.Containers}
)

// Container is one that has been started.
type Container struct {
	id string
	// watched starts no process, so it answers while a pause holds a start up.
	watched *runtime.Container
	terms   policy.Terms
	env     []string
	root    view.Root
	first   *os.File // a pidfd
	// starters each start one process at a time. One is nil until it is needed.
	starters chan *runtime.Container
}

// Open finds the container of a sandbox that has not ended.
func Open(id string) (*Container, error) {
	watched, err := existing.Load(id)
	if errors.Is(err, runtime.ErrNotExist) {
		return nil, holderapi.ErrEnded
	} else if err != nil {
		return nil, err
	}
	c := &Container{id: id, watched: watched, starters: make(chan *runtime.Container, maxStarting)}
	for range maxStarting {
		c.starters <- nil
	}
	err = c.findFirst()
	// If it still runs, its id has not gone to another process meanwhile.
	if c.status() == "stopped" {
		return nil, holderapi.ErrEnded
	}
	first, firstErr := watched.FirstProcess()
	terms, termsErr := watched.Terms()
	if err = errors.Join(err, firstErr, termsErr); err != nil {
		return nil, err
	}
	c.env = first.Env
	c.terms = terms
	return c, nil
}

func (c *Container) findFirst() error {
	state, err := c.watched.State()
	if err != nil {
		return err
	}
	pidfd, err := unix.PidfdOpen(state.PID, 0)
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	c.first = linux.Pollable(pidfd, "first process")
	c.root, err = view.Open(fmt.Sprintf("/proc/%d/root", state.PID))
	return err
}

func (c *Container) status() string {
	state, _ := c.watched.State()
	return state.Status
}

// IsPaused asks the kernel.
func (c *Container) IsPaused() bool { return c.status() == "paused" }

// AwaitEnd returns once all of its processes have ended.
func (c *Container) AwaitEnd() { _ = linux.Await(c.first, unix.POLLIN) }

// CheckFiles refuses a file server if its answers could carry what the profile keeps out of the output.
func (c *Container) CheckFiles() error {
	if !c.terms.Task.Output.Filter {
		return nil
	}
	const advice = "have a command print the file, or write it from its stdin"
	return holderapi.RefuseUnfiltered("access to the sandbox's files", c.terms.Profile.Name, advice)
}
