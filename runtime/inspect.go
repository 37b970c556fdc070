package runtime

import (
	"errors"
	"hardened/runtime/internal/libct"
	"io/fs"
	"maps"
	"os"
	"time"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/fscommon"
	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/utils"
	"github.com/opencontainers/runc/types"
	"github.com/sirupsen/logrus"
)

// State is the OCI state of a container, with the fields that runc adds.
type State struct {
	Version string `json:"ociVersion"`
	ID      string `json:"id"`
	// PID is zero once the container has stopped.
	PID int `json:"pid"`
	// Status is created, running, paused or stopped.
	Status      string            `json:"status"`
	Bundle      string            `json:"bundle"`
	Rootfs      string            `json:"rootfs"`
	Created     time.Time         `json:"created"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Owner       string            `json:"owner"`
}

// State returns the container's state.
func (c *Container) State() (State, error) {
	status, err := c.inner.Status()
	if err != nil {
		return State{}, err
	}
	inner, err := c.inner.State()
	if err != nil {
		return State{}, err
	}
	state := State{
		Version: inner.Config.Version, ID: inner.ID, Status: status.String(),
		Rootfs: inner.Config.Rootfs, Created: inner.Created,
	}
	state.Bundle, state.Annotations = utils.Annotations(inner.Config.Labels)
	if status != libcontainer.Stopped {
		state.PID = inner.InitProcessPid
	}
	return state, nil
}

// List returns the state of each container, by id.
func (r *Runtime) List() ([]State, error) {
	if os.Geteuid() != 0 {
		return nil, ErrRootless
	}
	entries, err := os.ReadDir(r.root())
	if err != nil && (r.Root != "" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	var states []State
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		var state State
		c, err := r.Load(entry.Name())
		if err == nil {
			state, err = c.State()
		}
		if err == nil {
			state.Owner = "root"
			states = append(states, state)
		} else if !errors.Is(err, ErrNotExist) { // being created or deleted
			logrus.Warnf("load container %s: %v", entry.Name(), err)
		}
	}
	return states, nil
}

// Processes lists the container's processes, by their ids on the host.
func (c *Container) Processes() ([]int, error) { return c.inner.Processes() }

// Stats returns the container's cgroup counters.
func (c *Container) Stats() (*types.Stats, error) {
	stats, err := c.inner.Stats()
	if err != nil {
		return nil, err
	}
	return libct.Stats(stats.CgroupStats), nil
}

// OOMKills returns a channel with a value for each time that the container runs out of memory.
// It closes when the container is gone.
func (c *Container) OOMKills() (<-chan struct{}, error) { return c.inner.NotifyOOM() }

// OOMKillCount returns how many of the container's processes the kernel has killed for memory.
// It fails once the cgroup is gone.
func (c *Container) OOMKillCount() (uint64, error) {
	if cgroups.IsCgroup2UnifiedMode() {
		return fscommon.GetValueByKey(c.CgroupFolders()[""], "memory.events", "oom_kill")
	}
	return fscommon.GetValueByKey(c.CgroupFolders()["memory"], "memory.oom_control", "oom_kill")
}

// CgroupFolders returns the container's folder in each hierarchy, by controller.
// That of cgroup v2 has the empty key.
func (c *Container) CgroupFolders() map[string]string {
	// Only the first call has to wait for a step that is under way.
	c.findCgroups.Do(func() {
		state, _ := c.inner.State() // it cannot fail
		c.cgroups = state.CgroupPaths
	})
	return maps.Clone(c.cgroups)
}
