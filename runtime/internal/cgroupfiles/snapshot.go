// Package cgroupfiles puts a cgroup's settings back after a change that failed halfway.
// libcontainer rewrites only those that its old config names, and stops at the first that the kernel refuses.
package cgroupfiles

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/cgroups"
)

// values are the files that an update may write and that hold one value, for cgroup v1 and v2.
var values = []string{
	"memory.limit_in_bytes", "memory.memsw.limit_in_bytes", "memory.soft_limit_in_bytes",
	"memory.max", "memory.swap.max", "memory.low",
	"cpu.idle", "cpu.shares", "cpu.cfs_period_us", "cpu.cfs_quota_us", "cpu.cfs_burst_us", "cpu.rt_period_us",
	"cpu.weight", "cpu.max", "cpu.max.burst",
	"cpuset.cpus", "cpuset.mems", "pids.max", "blkio.weight", "blkio.bfq.weight",
}

// tables are those that have a line for each device, with the value that removes one.
var tables = map[string]string{
	"blkio.throttle.read_bps_device": "0", "blkio.throttle.read_iops_device": "0",
	"blkio.throttle.write_bps_device": "0", "blkio.throttle.write_iops_device": "0",
	"blkio.bfq.weight_device": "default", "io.weight": "default", "io.bfq.weight": "default",
	"io.max": "rbps=max wbps=max riops=max wiops=max", "io.latency": "target=max",
}

// passes is enough for settings that bound each other, as a period, a quota and a burst do.
const passes = 3

type file struct{ dir, name, content string }

// Snapshot is a cgroup's settings at one moment.
type Snapshot []file

// Take reads a cgroup's folders. Of further files, it is given the names.
func Take(dirs, further []string) (snapshot Snapshot) {
	names := slices.Concat(values, slices.Collect(maps.Keys(tables)), further)
	for _, dir := range dirs {
		for _, name := range names {
			if content, err := cgroups.ReadFile(dir, name); err == nil {
				snapshot = append(snapshot, file{dir, name, content})
			}
		}
	}
	return snapshot
}

// Changed returns what each file of one value held, if it now holds something else.
func (s Snapshot) Changed() map[string]string {
	changed := map[string]string{}
	for _, f := range s {
		if f.now() != f.content && tables[f.name] == "" {
			changed[f.name] = strings.TrimSpace(f.value())
		}
	}
	return changed
}

// Restore rewrites the files that have changed.
func (s Snapshot) Restore() (err error) {
	for range passes {
		err = nil
		for _, f := range s {
			err = errors.Join(err, f.restore())
		}
	}
	return err
}

// now takes a cgroup that has gone for one that has not changed.
func (f file) now() string {
	content, err := cgroups.ReadFile(f.dir, f.name)
	if err != nil {
		return f.content
	}
	return content
}

// value is what to write. A cpuset that is in use cannot be made empty again, so it gets all that its parent has.
func (f file) value() string {
	if f.content == "\n" && strings.HasPrefix(f.name, "cpuset.") {
		inherited, _ := cgroups.ReadFile(path.Dir(f.dir), f.name+".effective")
		return inherited
	}
	return f.content
}

func (f file) restore() error {
	now := f.now()
	if now == f.content {
		return nil
	}
	var removals strings.Builder
	if removal := tables[f.name]; removal != "" {
		for line := range strings.Lines(now) {
			if device, _, _ := strings.Cut(line, " "); strings.Contains(device, ":") {
				removals.WriteString(device + " " + removal + "\n")
			}
		}
	}
	return cgroups.WriteFileByLine(f.dir, f.name, strings.TrimSpace(removals.String()+f.value()))
}
