package runtime

import (
	"errors"
	"fmt"
	"hardened/internal/node/monitorapi"
	"hardened/runtime/internal/libct"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/manager"
	"github.com/opencontainers/runc/libcontainer"
)

var errDamaged = errors.New("it is damaged, and only delete --force can be used")

// explainLoadError tells a state file that is damaged from one that is missing or cannot be read.
func (r *Runtime) explainLoadError(id string, err error) error {
	_, isOfFile := errors.AsType[*fs.PathError](err)
	if isOfFile || errors.Is(err, ErrNotExist) || errors.Is(err, libcontainer.ErrInvalidID) {
		return err
	}
	return fmt.Errorf("%s: %w (%w)", filepath.Join(r.root(), id, libct.StateFile), errDamaged, err)
}

// placeOf returns what names a cgroup, without its limits.
func placeOf(cgroup cgroups.Cgroup) *cgroups.Cgroup {
	cgroup.Resources = nil
	cgroup.SystemdProps = nil
	return &cgroup
}

// removeLeftover is for a container that libcontainer does not know: its state is damaged, or its create was killed.
// Only the monitor kills. It knows the very container, where a cgroup's name may have become another's.
func (r *Runtime) removeLeftover(id string) error {
	leftover := &Container{dir: filepath.Join(r.root(), id)}
	leftover.saved, _ = readSaved(leftover.dir)
	if leftover.saved != nil {
		_, _ = monitorapi.Call(leftover.request(monitorapi.Kill)) // it may have ended, or never have been registered
		leftover.recordDeletion()
		if place := leftover.saved.Cgroup; place != nil {
			place.Resources = &cgroups.Resources{SkipDevices: true}
			isEmpty, err := removeIfEmpty(place)
			if err != nil {
				return err
			}
			if !isEmpty && leftover.saved.MappedRoot != "" {
				return errors.New("its cgroup still has processes, so it keeps its range of ids; try again")
			}
		}
	}
	return errors.Join(leftover.releaseUsers(), os.RemoveAll(leftover.dir))
}

// removeIfEmpty gives the init of a create that was killed a moment to notice.
func removeIfEmpty(place *cgroups.Cgroup) (wasEmpty bool, _ error) {
	cgroup, err := manager.New(place)
	if err != nil {
		return false, err
	}
	isEmpty := func() bool {
		members, _ := cgroup.GetAllPids()
		return len(members) == 0
	}
	if !poll(time.Second, isEmpty) {
		return false, nil
	}
	return true, cgroup.Destroy()
}
