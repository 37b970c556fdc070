package jail

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/proc"
	"os"
	"path"
	"slices"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/manager"
	"github.com/sirupsen/logrus"
)

// A helper's limits. It is not in its container's cgroup, where the workload could starve it and its traffic
// would be filtered.
const (
	parentCgroup = "/hardenedd-gates"
	tasks        = 64
	cpuPeriod    = 100_000 // and as much of quota: one CPU
)

// Cgroup is made for a helper's first process, and kept for any later ones.
type Cgroup struct {
	// Name begins with the token of the helper's container.
	Name string
	// Memory is the limit in bytes.
	Memory int64
	// Filter, if set, is called once with the folder in the cgroup v2 hierarchy.
	Filter func(*os.File) error

	manager cgroups.Manager
}

func newManager(name string) (cgroups.Manager, error) {
	noLimits := &cgroups.Resources{SkipDevices: true}
	return manager.New(&cgroups.Cgroup{Path: path.Join(parentCgroup, name), Resources: noLimits})
}

// Admit puts a process under the limits.
func (c *Cgroup) Admit(pid int) (err error) {
	if c.manager == nil {
		c.manager, err = newManager(c.Name)
		if err != nil {
			return err
		}
	}
	limits := &cgroups.Resources{
		SkipDevices: true, Memory: c.Memory, PidsLimit: new(int64(tasks)), CpuQuota: cpuPeriod, CpuPeriod: cpuPeriod,
	}
	if err := errors.Join(c.manager.Apply(pid), c.manager.Set(limits)); err != nil {
		return fmt.Errorf("give a helper its limits: %w", err)
	}
	unified, err := proc.OpenCgroup(c.manager.Path(""))
	if err != nil {
		return err
	}
	defer unified.Close()
	// On a hybrid node a failure to join cgroup v2 is ignored.
	if members, _ := unified.Members(); !slices.Contains(members, pid) {
		return fmt.Errorf("a helper is not in %s", unified.Dir.Name())
	}
	if c.Filter != nil {
		err = c.Filter(unified.Dir)
		if err == nil {
			c.Filter = nil
		}
	}
	return err
}

// MemoryKills returns how many of its processes the kernel has killed for memory.
func (c *Cgroup) MemoryKills() uint64 {
	if c.manager == nil {
		return 0
	}
	kills, _ := c.manager.OOMKillCount()
	return kills
}

// Remove is for when the last process has ended.
func (c *Cgroup) Remove() {
	if c.manager == nil {
		return
	}
	if err := c.manager.Destroy(); err != nil {
		logrus.Warnf("remove a helper's cgroup: %v", err)
	}
}

// RemoveOrphans finds the cgroups of an earlier monitor's helpers whose names pass a test, and removes them in the
// background.
func RemoveOrphans(isMeant func(name string) bool) {
	parent, err := newManager("")
	if err != nil {
		return
	}
	// A monitor that died while it made or removed one left it in only some hierarchies.
	names := map[string]bool{}
	for _, hierarchy := range parent.GetPaths() {
		entries, _ := os.ReadDir(hierarchy)
		for _, entry := range entries {
			if entry.IsDir() && isMeant(entry.Name()) {
				names[entry.Name()] = true
			}
		}
	}
	go func() {
		for name := range names {
			if left, err := newManager(name); err == nil {
				(&Cgroup{manager: left}).Remove()
			}
		}
	}()
}
