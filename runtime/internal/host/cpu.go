package host

import (
	"path/filepath"
	"strings"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/fscommon"
	"github.com/opencontainers/cgroups/systemd"
)

const cpuHierarchy = "/sys/fs/cgroup/cpu"

// EnclosingMilliCPUs returns the CPU cap that a new cgroup v1 would inherit, or zero if there is none.
func EnclosingMilliCPUs(cgroupsPath string, isSystemd bool) int64 {
	if cgroups.IsCgroup2UnifiedMode() {
		return 0
	}
	parent := filepath.Dir(filepath.Join("/", cgroupsPath))
	if slice, _, _ := strings.Cut(cgroupsPath, ":"); isSystemd {
		parent, _ = systemd.ExpandSlice(slice)
	} else if !filepath.IsAbs(cgroupsPath) {
		own, _ := cgroups.ParseCgroupFile("/proc/self/cgroup")
		parent = filepath.Join(own["cpu"], parent)
	}
	read := func(dir, name string) int64 {
		number, _ := fscommon.GetCgroupParamInt(filepath.Join(cpuHierarchy, dir), name)
		return number
	}
	// The nearest cap is the tightest, or the kernel would not have taken it.
	for dir := filepath.Join("/", parent); ; dir = filepath.Dir(dir) {
		if quota := read(dir, "cpu.cfs_quota_us"); quota > 0 {
			return max(quota*1000/max(read(dir, "cpu.cfs_period_us"), 1), 1)
		}
		if dir == "/" {
			return 0
		}
	}
}
