package runtime

import (
	"errors"
	"fmt"
	"hardened/internal/node/monitorapi"
	"hardened/runtime/internal/mountns"
	"hardened/runtime/internal/sdnotify"
	"io/fs"
	"os"
	"syscall"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/sirupsen/logrus"
)

// Start lets a created container's workload run.
func (c *Container) Start() error {
	status, err := c.inner.Status()
	switch {
	case err != nil:
		return err
	case status == libcontainer.Stopped:
		return errors.New("cannot start a container that has stopped")
	case status == libcontainer.Running:
		return errors.New("cannot start an already running container")
	case status != libcontainer.Created:
		return fmt.Errorf("cannot start a container in the %s state", status)
	case c.savedErr != nil:
		return c.savedErr
	}
	return c.start(false)
}

// start waits until the workload says that it is ready, if a service manager
// wants to know. A runtime that stays in the foreground is the service, and need not wait.
func (c *Container) start(inForeground bool) error {
	if !sdnotify.Wanted() {
		return c.wakeInit()
	}
	socket, err := sdnotify.Listen(sdnotify.Dir(c.dir))
	if errors.Is(err, fs.ErrNotExist) { // none was listening at the create
		return c.wakeInit()
	}
	if err != nil {
		return err
	}
	err = c.wakeInit()
	isAlive := func() bool { return err == nil && c.inner.Signal(syscall.Signal(0)) == nil }
	if inForeground {
		go func() {
			if err := sdnotify.PassOn(socket, os.Getpid(), isAlive); err != nil {
				logrus.Warn(err)
			}
		}()
		return err
	}
	state, stateErr := c.State()
	return errors.Join(err, stateErr, sdnotify.PassOn(socket, state.PID, isAlive))
}

// wakeInit has the monitor start the budgets, and lets the waiting init call execve.
func (c *Container) wakeInit() error {
	if err := c.tellMonitor(monitorapi.Start); err != nil {
		return err
	}
	if err := c.sealMounts(); err != nil {
		c.killForFailure("start", err) // its clock runs already
		return err
	}
	return c.inner.Exec()
}

// sealMounts makes read-only what had to be writable until the start.
func (c *Container) sealMounts() error {
	mounts := c.saved.Terms.Task.Sealed
	if len(mounts) == 0 {
		return nil
	}
	return c.inMounts(func() error { return mountns.Seal(mounts) })
}
