package runtime

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontainers/runc/libcontainer"
	"golang.org/x/sys/unix"
)

const killTimeout = 10 * time.Second

// Delete removes a container that is not running. With force it kills one that is, and succeeds if there is none.
func (r *Runtime) Delete(id string, force bool) error {
	if os.Geteuid() != 0 {
		return ErrRootless
	}
	unlock, err := lockID(filepath.Join(r.root(), id))
	if err != nil {
		return err
	}
	defer unlock()
	c, err := r.Load(id)
	if errors.Is(err, ErrNotExist) || force && errors.Is(err, errDamaged) {
		// A create that was killed may have left its folder. Load has checked that the id is no path.
		if removeErr := r.removeLeftover(id); removeErr != nil || force {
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
	if !poll(killTimeout, func() bool { return c.inner.Signal(unix.Signal(0)) != nil }) {
		return errors.New("container init still running")
	}
	return nil
}

// poll reports whether a condition came true in time.
func poll(timeout time.Duration, isDone func() bool) bool {
	deadline := time.Now().Add(timeout)
	for pause := 200 * time.Microsecond; !isDone(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// destroyIfOurs is for the container's creator. Someone else may have deleted it, and given its id to another.
func (c *Container) destroyIfOurs() error {
	unlock, err := lockID(c.dir)
	if err != nil {
		return err
	}
	defer unlock()
	if now, err := readSaved(c.dir); err == nil && now.Token != c.saved.Token {
		return nil
	}
	return c.destroy()
}

// destroy is for whoever holds the lock on the id.
func (c *Container) destroy() error {
	c.recordDeletion()
	err := c.inner.Destroy()
	if exists(c.dir) {
		return err
	}
	return errors.Join(err, c.releaseUsers()) // a poststop hook fails when all else is gone
}
