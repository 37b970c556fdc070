package runtime

import (
	"errors"
	"fmt"
	"hardened/internal/monitorapi"
	"time"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

const killPatience = 10 * time.Second

// Delete removes a container that is not running. With force it kills one that is, and succeeds if there is none.
func (r *Runtime) Delete(id string, force bool) error {
	c, err := r.Load(id)
	if errors.Is(err, ErrNotExist) || force && errors.Is(err, errDamaged) {
		// A create that was killed may have left its folder. Load has checked that the id is no path.
		if removeErr := r.removeWreck(id); removeErr != nil || force {
			return removeErr
		}
	}
	if err != nil {
		return err
	}
	status, err := c.inner.Status()
	switch {
	case err != nil:
		return err
	case status == libcontainer.Created, force && status != libcontainer.Stopped:
		if err := c.killAndWait(); err != nil {
			return err
		}
	case status != libcontainer.Stopped:
		return fmt.Errorf("cannot delete container %s that is not stopped: %s", id, status)
	}
	return c.destroy()
}

func (c *Container) killAndWait() error {
	_ = c.inner.Signal(unix.SIGKILL)
	deadline := time.Now().Add(killPatience)
	for pause := 200 * time.Microsecond; c.inner.Signal(unix.Signal(0)) == nil; pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("container init still running")
		}
		time.Sleep(pause)
	}
	return nil
}

func (c *Container) destroy() error {
	c.recordDeletion()
	return c.inner.Destroy()
}

// recordDeletion returns once the container's ending is on record. A deletion goes ahead even if it cannot be recorded.
func (c *Container) recordDeletion() {
	if c.saved == nil {
		return
	}
	_, err := monitorapi.Call(c.request(monitorapi.Delete))
	if errors.Is(err, monitorapi.ErrNotRunning) {
		if err = ensureMonitor(); err == nil {
			_, err = monitorapi.Call(c.request(monitorapi.Delete))
		}
	}
	if err != nil {
		logrus.Warnf("the deletion is not on record: %v", err)
	}
}
