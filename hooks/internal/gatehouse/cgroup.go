package gatehouse

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/kernel"
	"hardened/hooks/internal/watch"
	"path"
	"slices"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/manager"
	"github.com/sirupsen/logrus"
)

// A gate's caps. It is not in its container's cgroup, where the workload could starve it and its traffic would be filtered.
const (
	gatesCgroup = "/hardenedd-gates"
	gateMemory  = 128 << 20
	gateTasks   = 64
	cpuPeriod   = 100_000 // and as much of quota: one CPU
)

// gateCgroup is made for a container's first gate, and kept for any later ones.
type gateCgroup struct {
	name       string
	programs   *kernel.Programs
	manager    cgroups.Manager
	isFiltered bool
}

func gateResources() *cgroups.Resources {
	return &cgroups.Resources{SkipDevices: true, Memory: gateMemory, PidsLimit: new(int64(gateTasks)), CpuQuota: cpuPeriod, CpuPeriod: cpuPeriod}
}

func newManager(name string) (cgroups.Manager, error) {
	return manager.New(&cgroups.Cgroup{Path: path.Join(gatesCgroup, name), Resources: gateResources()})
}

func (c *gateCgroup) admit(pid int) (err error) {
	if c.manager == nil {
		if c.manager, err = newManager(c.name); err != nil {
			return err
		}
	}
	if err := errors.Join(c.manager.Apply(pid), c.manager.Set(gateResources())); err != nil {
		return fmt.Errorf("give the gate its caps: %w", err)
	}
	unified, err := watch.OpenCgroup(c.manager.Path(""))
	if err != nil {
		return err
	}
	defer unified.Close()
	// On a hybrid node a failure to join cgroup v2 is ignored.
	if members, _ := unified.Members(); !slices.Contains(members, pid) {
		return fmt.Errorf("the gate is not in %s", unified.Dir.Name())
	}
	if !c.isFiltered {
		err = c.programs.ConfineGate(unified.Dir)
		c.isFiltered = err == nil
	}
	return err
}

func (c *gateCgroup) remove() {
	if c.manager == nil {
		return
	}
	if err := c.manager.Destroy(); err != nil {
		logrus.Warnf("remove a gate's cgroup: %v", err)
	}
}

// RemoveOrphan removes the cgroup that a gate of a dead monitor has left. The gate itself ended with that monitor.
func RemoveOrphan(token string) {
	if left, err := newManager(token); err == nil {
		(&gateCgroup{manager: left}).remove()
	}
}
