package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/linux"
	"hardened/internal/node/monitorapi"
	"hardened/runtime/internal/sdnotify"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/sirupsen/logrus"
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
	// hasLauncher means that the first process is ours, and only starts the workload's.
	hasLauncher bool
	// tally is for the monitor, while a container is being created under gVisor.
	tally *os.File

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

func (c *Container) request(operation monitorapi.Operation) monitorapi.Request {
	return monitorapi.Request{Operation: operation, Token: c.saved.Token, Container: c.saved.Container}
}

// requestAdmission has the monitor record a step before it is taken. Only a container in the monitor's care is cleared.
func requestAdmission(request monitorapi.Request) (monitorapi.Response, error) {
	response, err := monitorapi.Call(request)
	if errors.Is(err, monitorapi.ErrNotRunning) {
		// A new monitor ends the containers of the old one, this one included.
		err = errors.Join(fmt.Errorf("%w: its monitor was lost", ErrNotRunning), ensureMonitor())
	}
	return response, err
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
	_, err := requestAdmission(c.request(monitorapi.Start))
	if err == nil {
		if err = c.seal(); err != nil {
			c.giveUp("start", err) // its clock runs already
		}
	}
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

// Pause freezes every process of the container, and stops the clock of its budgets. After an error it runs on.
func (c *Container) Pause() error {
	unlock, err := c.lockSteps()
	if err != nil {
		return err
	}
	defer unlock()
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
	unlock, err := c.lockSteps()
	if err != nil {
		return err
	}
	defer unlock()
	if status, err := c.inner.Status(); err != nil || status != libcontainer.Paused {
		return cmp.Or(err, libcontainer.ErrNotPaused)
	}
	err = c.tellMonitor(monitorapi.Resume)
	if errors.Is(err, ErrNotRunning) || errors.Is(err, monitorapi.ErrUnknownContainer) {
		// A monitor has killed it and has said why, but under cgroup v1 a frozen container must be thawed even to die.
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

// lockSteps makes pauses, resumes and updates take turns, so that the kernel and the monitor get them in one order.
func (c *Container) lockSteps() (unlock func(), err error) {
	dir, err := linux.OpenLocked(c.dir, unix.LOCK_EX)
	if err != nil {
		return nil, err
	}
	return func() { _ = dir.Close() }, nil
}

// giveUp has the monitor kill a container that a failure leaves unusable, so that its verdict names that failure.
func (c *Container) giveUp(step string, cause error) {
	request := c.request(monitorapi.Kill)
	request.Reason = fmt.Sprintf("its %s failed: %v", step, cause)
	_, _ = monitorapi.Call(request) // it may have ended
}

func (c *Container) tellMonitor(operation monitorapi.Operation) error {
	if c.saved == nil {
		return nil
	}
	_, err := requestAdmission(c.request(operation))
	return err
}
