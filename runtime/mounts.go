package runtime

import (
	"errors"
	"fmt"
	"hardened/policy"
	"hardened/runtime/internal/mountns"
	"io/fs"
	"os"
	"strings"
)

// makeWritablePaths adds those that the image lacks, for any user to write in.
func makeWritablePaths(plan *policy.Plan) error {
	if len(plan.WritableInImage) == 0 {
		return nil
	}
	root, err := os.OpenRoot(plan.Spec.Root.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range plan.WritableInImage {
		path = strings.TrimPrefix(path, "/")
		if _, err := root.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := errors.Join(root.MkdirAll(path, 0o755), root.Chmod(path, 0o777|os.ModeSticky)); err != nil {
			return fmt.Errorf("make the writable path /%s: %w", path, err)
		}
	}
	return nil
}

// prepareMounts does what cannot be asked of libcontainer, among the mounts of a container that has not started.
func (c *Container) prepareMounts(initPID int, plan *policy.Plan, all rulesets) error {
	if err := copyTrustStores(initPID, plan.Egress.Trust); err != nil {
		return err
	}
	task := plan.Task
	if len(task.Scratch) < 2 && all == nil {
		return nil
	}
	err := mountns.Do(initPID, func() (err error) {
		if err := mountns.KeepMountsIn(); err != nil {
			return err
		}
		for i := 1; i < len(task.Scratch); i++ {
			if err := mountns.Share(task.Scratch[0], task.Scratch[i]); err != nil {
				return err
			}
		}
		if all == nil {
			return nil
		}
		if c.saved.Allowlists, err = all.fill(task); err == nil && !c.hasLauncher {
			_, _, err = c.saved.vet(plan.Spec.Process, task.IsOneTool)
		}
		return err
	})
	if err != nil || all == nil {
		return err
	}
	return c.saved.write(c.dir)
}

// seal makes read-only what had to be writable until the start.
func (c *Container) seal() error {
	folders := c.saved.Terms.Task.Sealed
	if len(folders) == 0 {
		return nil
	}
	return c.inside(func() (err error) {
		for _, folder := range folders {
			// A trust store may lie under a later mount.
			if sealErr := mountns.Seal(folder); !errors.Is(sealErr, fs.ErrNotExist) {
				err = errors.Join(err, sealErr)
			}
		}
		return err
	})
}

func (c *Container) inside(function func() error) error {
	state, err := c.State()
	if err != nil {
		return err
	}
	if state.PID == 0 {
		return ErrNotRunning
	}
	return mountns.Do(state.PID, function)
}
