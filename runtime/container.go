package runtime

import (
	"errors"
	"fmt"
	"hardened/internal/monitorapi"
	"hardened/runtime/internal/sdnotify"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/sirupsen/logrus"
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
}

// Load finds a container. The error is [ErrNotExist] if there is none.
func (r *Runtime) Load(id string) (*Container, error) {
	if os.Geteuid() != 0 {
		return nil, ErrRootless
	}
	inner, err := libcontainer.Load(r.root(), id)
	if err != nil {
		return nil, err
	}
	c := &Container{inner: inner, dir: filepath.Join(r.root(), id)}
	c.saved, c.savedErr = readSaved(c.dir)
	return c, nil
}

func (c *Container) request(operation monitorapi.Operation) monitorapi.Request {
	return monitorapi.Request{Operation: operation, Token: c.saved.Token, Container: c.saved.Container}
}

// obtainClearance has the monitor record a step before it is taken. Only a container in the monitor's care is cleared.
func obtainClearance(request monitorapi.Request) error {
	_, err := monitorapi.Call(request)
	if errors.Is(err, monitorapi.ErrNotRunning) {
		// A new monitor ends the containers of the old one, this one included.
		return errors.Join(fmt.Errorf("%w: its monitor was lost", ErrNotRunning), ensureMonitor())
	}
	return err
}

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
	var relay *sdnotify.Relay
	if sdnotify.Wanted() {
		var err error
		if relay, err = sdnotify.Listen(sdnotify.Dir(c.dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	err := obtainClearance(c.request(monitorapi.Start))
	if err == nil {
		err = c.inner.Exec()
	}
	if relay == nil {
		return err
	}
	passOn := func(mainPID int) error {
		defer relay.Close()
		return relay.PassOn(mainPID, func() bool { return err == nil && c.inner.Signal(syscall.Signal(0)) == nil })
	}
	if inForeground {
		go func() {
			if err := passOn(os.Getpid()); err != nil {
				logrus.Warn(err)
			}
		}()
		return err
	}
	state, stateErr := c.State()
	return errors.Join(err, stateErr, passOn(state.PID))
}

// Signal sends a signal to the container's first process.
func (c *Container) Signal(signal syscall.Signal) error { return c.inner.Signal(signal) }

// Pause freezes every process of the container.
func (c *Container) Pause() error { return c.inner.Pause() }

// Resume undoes Pause.
func (c *Container) Resume() error { return c.inner.Resume() }
