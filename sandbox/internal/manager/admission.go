package manager

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"sync"

	"github.com/docker/go-units"
	"github.com/opencontainers/cgroups"
	cgroupmanager "github.com/opencontainers/cgroups/manager"
	"github.com/opencontainers/cgroups/systemd"
	"github.com/prometheus/procfs"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// A new sandbox is admitted by what is in use, and not by the sum of the limits, which idle sandboxes are far below.
const (
	// headroom is the memory that must be free for it, in each cgroup above it.
	headroom = 64 << 20
	// nodeMemory and nodeDisk must be free on the node.
	nodeMemory = 256 << 20
	nodeDisk   = 512 << 20
)

func checkNode() error {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	memory, err := proc.Meminfo()
	var disk unix.Statfs_t
	switch err = errors.Join(err, unix.Statfs(sandboxesDir, &disk)); {
	case err != nil:
		return err
	case memory.MemAvailableBytes != nil && *memory.MemAvailableBytes < nodeMemory:
		return errkind.Busy.Errorf("the machine has less than %s of memory available", units.BytesSize(nodeMemory))
	case disk.Bavail*uint64(disk.Bsize) < nodeDisk:
		return errkind.Busy.Errorf("the machine has less than %s of disk free", units.BytesSize(nodeDisk))
	}
	return nil
}

// cgroupTree has a cgroup for all lasting sandboxes, and below that one for each owner. The first bounds their memory,
// so that a shortage kills in them and not on the node. The others have the same weight, so that the kernel shares
// the CPUs among the owners, however many sandboxes each has.
type cgroupTree struct {
	mu     sync.Mutex
	all    *cgroup
	owners map[lasting.Owner]*cgroup
}

type cgroup struct {
	cgroups.Manager
	// name is a path, or a slice of systemd's.
	name string
	// memory is the limit that we have set: zero for none yet, and -1 for no limit.
	memory int64
}

// newCgroup makes nothing yet. It is at the top if it has no parent.
func newCgroup(parent *cgroup, name string) (_ *cgroup, err error) {
	config := &cgroups.Cgroup{Systemd: systemd.IsRunningSystemd(), Resources: &cgroups.Resources{SkipDevices: true}}
	c := &cgroup{name: name}
	switch {
	case !config.Systemd && parent == nil:
		c.name = "/" + name
	case !config.Systemd:
		c.name = parent.name + "/" + name
	case parent != nil:
		c.name = parent.name + "-" + name
		config.Parent = parent.name + ".slice"
	default:
		config.Parent = "-.slice"
	}
	if config.Systemd {
		config.Name = c.name + ".slice"
	} else {
		config.Path = c.name
	}
	c.Manager, err = cgroupmanager.New(config)
	return c, err
}

// limit makes the cgroup if need be, and says whether it has room for another sandbox. A memory of -1 is no limit.
func (c *cgroup) limit(memory int64) (hasRoom bool, _ error) {
	if memory != -1 && c.memory != 0 {
		stats, err := c.Stats(&cgroups.StatsOptions{Controllers: cgroups.Memory})
		if err != nil {
			return false, err
		}
		if inUse(stats.MemoryStats)+headroom > memory {
			return false, nil
		}
	}
	if c.memory == memory {
		return true, nil
	}
	const noProcess = -1
	if err := c.Apply(noProcess); err != nil {
		return false, err
	}
	if err := c.Set(&cgroups.Resources{Memory: memory, SkipDevices: true}); err != nil {
		return false, err
	}
	c.memory = memory
	return c.limit(memory)
}

// remove spares a cgroup with processes, such as those of a sandbox whose record cannot be read: systemd would kill
// them with their slice. A cgroup is of no more use after an attempt, which may have removed a part of it.
func (c *cgroup) remove() (isAttempted bool) {
	if members, err := c.GetAllPids(); len(members) > 0 || err != nil && c.Exists() {
		return false
	}
	if err := c.Destroy(); err != nil {
		logrus.Warnf("remove the cgroup %s: %v", c.name, err)
	}
	return true
}

// inUse leaves out the caches, which the kernel takes back. Cgroup v1 has its sums under other names.
func inUse(memory cgroups.MemoryStats) int64 {
	cache := memory.Stats["total_active_file"] + memory.Stats["total_inactive_file"]
	cache = cmp.Or(cache, memory.Stats["active_file"]+memory.Stats["inactive_file"])
	return int64(memory.Usage.Usage) - int64(cache+memory.Stats["slab_reclaimable"])
}

// cgroupOf needs the lock.
func (t *cgroupTree) cgroupOf(owner lasting.Owner) (_ *cgroup, err error) {
	if t.all == nil {
		all, err := newCgroup(nil, "hardened_lasting")
		if err != nil {
			return nil, err
		}
		t.all, t.owners = all, map[lasting.Owner]*cgroup{}
	}
	if t.owners[owner] == nil {
		own, err := newCgroup(t.all, fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, owner))))
		if err != nil {
			return nil, err
		}
		t.owners[owner] = own
	}
	return t.owners[owner], nil
}

// admit returns a new sandbox's cgroup as a spec names it, if there is room. A share of zero is no bound.
func (t *cgroupTree) admit(owner lasting.Owner, id string, total, share int64) (path string, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	own, err := t.cgroupOf(owner)
	if err != nil {
		return "", err
	}
	if hasRoom, err := t.all.limit(total); !hasRoom {
		return "", cmp.Or(err, errkind.Busy.Errorf("the lasting sandboxes use nearly all of their %s; try again "+
			"later, or have the operator raise sandbox.memory", units.BytesSize(float64(total))))
	}
	if hasRoom, err := own.limit(cmp.Or(share, -1)); !hasRoom {
		return "", cmp.Or(err, errkind.Busy.Errorf("your lasting sandboxes use nearly all of your %s; kill one, "+
			"or have the operator raise --memory-each", units.BytesSize(float64(share))))
	}
	if systemd.IsRunningSystemd() {
		return own.name + ".slice:hardened-sandbox:" + id, nil
	}
	return own.name + "/" + id, nil
}

// adopt is for an owner whose cgroup an earlier service may have made.
func (t *cgroupTree) adopt(owner lasting.Owner) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = t.cgroupOf(owner) // admit reports a failure
}

// removeUnused asks for the owners under its lock, so that it spares one whose first sandbox is being admitted.
func (t *cgroupTree) removeUnused(owners func() map[lasting.Owner]bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	inUse := owners()
	for owner, own := range t.owners {
		if !inUse[owner] && own.remove() {
			delete(t.owners, owner)
		}
	}
	if t.all != nil && len(t.owners) == 0 && t.all.remove() {
		t.all = nil
	}
}
