package jail

import "github.com/opencontainers/cgroups"

// shortestQuota is the least that the kernel takes, in microseconds.
const shortestQuota = 1000

// LimitCPU changes the limit of the helpers' cgroup with a name. It never exceeds one CPU.
func LimitCPU(name string, milliCPUs int64) error {
	manager, err := newManager(name)
	if err != nil {
		return err
	}
	quota := max(min(milliCPUs, 1000)*cpuPeriod/1000, shortestQuota)
	return manager.Set(&cgroups.Resources{SkipDevices: true, CpuQuota: quota, CpuPeriod: cpuPeriod})
}
