package runtime

import (
	"cmp"
	"errors"
	"hardened/internal/linux"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"hardened/runtime/internal/driver"
	"hardened/runtime/internal/mountns"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/opencontainers/runc/libcontainer"
	"golang.org/x/sys/unix"
)

// Errors that engines recognise by their text.
var (
	ErrNotExist   = libcontainer.ErrNotExist
	ErrNotRunning = libcontainer.ErrNotRunning
)

// Container is a container that exists.
type Container struct {
	inner *libcontainer.Container
	dir   string
	// saved is nil if savedErr is not. Such a container can be stopped and deleted, but nothing can be run in it.
	saved    *saved
	savedErr error

	findCgroups sync.Once
	cgroups     map[string]string
}

// Load finds a container. The error is [ErrNotExist] if there is none.
func (r *Runtime) Load(id string) (*Container, error) {
	if os.Geteuid() != 0 {
		return nil, ErrRootless
	}
	inner, err := libcontainer.Load(r.root(), id)
	if err != nil {
		return nil, r.explainLoadError(id, err)
	}
	c := &Container{inner: inner, dir: filepath.Join(r.root(), id)}
	c.saved, c.savedErr = readSaved(c.dir)
	return c, nil
}

func (c *Container) driver() (driver.Driver, error) {
	return driver.For(c.saved.Terms.Profile.Isolation, driver.Container{StateDir: c.dir, InMounts: c.inMounts})
}

// inMounts runs a function among the container's mounts.
func (c *Container) inMounts(function func() error) error {
	state, err := c.State()
	if err != nil {
		return err
	}
	if state.PID == 0 {
		return ErrNotRunning
	}
	return mountns.Do(state.PID, function)
}

// Terms returns what holds for each of the container's processes. The caller must change nothing in it.
func (c *Container) Terms() (policy.Terms, error) {
	if c.savedErr != nil {
		return policy.Terms{}, c.savedErr
	}
	return c.saved.Terms, nil
}

// Signal sends a signal to the container's first process.
func (c *Container) Signal(signal syscall.Signal) error { return c.inner.Signal(signal) }

// Pause freezes every process of the container, and stops the clock of its budgets. After an error it runs on.
func (c *Container) Pause() error {
	lock, err := c.lockSteps()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := c.inner.Pause(); err != nil {
		return err
	}
	if err := c.tellMonitor(monitorapi.Pause); err != nil {
		return errors.Join(err, c.inner.Resume())
	}
	return nil
}

// Resume undoes Pause. The clock runs again before the container does. After an error it stays paused.
func (c *Container) Resume() error {
	lock, err := c.lockSteps()
	if err != nil {
		return err
	}
	defer lock.Close()
	if status, err := c.inner.Status(); err != nil || status != libcontainer.Paused {
		return cmp.Or(err, libcontainer.ErrNotPaused)
	}
	err = c.tellMonitor(monitorapi.Resume)
	if errors.Is(err, ErrNotRunning) || errors.Is(err, monitorapi.ErrUnknownContainer) {
		// A monitor has killed it and said why, but under cgroup v1 a frozen container must be thawed even to die.
		_ = c.inner.Signal(syscall.SIGKILL)
	}
	if err != nil {
		return err
	}
	if err := c.inner.Resume(); err != nil {
		return errors.Join(err, c.tellMonitor(monitorapi.Pause))
	}
	return nil
}

// lockSteps puts pauses, resumes and updates in one order, for both the kernel and the monitor. The caller closes it.
func (c *Container) lockSteps() (*os.File, error) { return linux.OpenLocked(c.dir, unix.LOCK_EX) }
