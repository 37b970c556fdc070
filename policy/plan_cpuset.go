package policy

import (
	"cmp"
	"hardened/internal/cpulist"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// sharesPerCPU is what the kubelet sends for each CPU that a container requests.
const sharesPerCPU = 1024

// readCPUSet takes a cpuset that comes with no quota for a request of that many CPUs.
func (pl *planner) readCPUSet(r *specs.LinuxResources, updating bool) error {
	cpu := valueOf(r.CPU)
	count := cpulist.Count(cmp.Or(r.Unified["cpuset.cpus"], cpu.Cpus))
	quota, shares := valueOf(cpu.Quota), valueOf(cpu.Shares)
	// The kubelet lifts the quota for exclusive CPUs. Every other container it puts, unasked,
	// on all that are left, with fewer shares than those are worth, and it updates that list.
	isSharedPool := quota == 0 && (updating || shares > 0 && shares < uint64(count)*sharesPerCPU)
	if count == 0 || quota > 0 || isSharedPool || pl.hasCPUAnnotation || pl.isCappedFromAbove {
		return nil
	}
	asked := min(count*1000, pl.node.Size.MilliCPUs)
	if asked <= pl.limits.MilliCPUs {
		return nil // a lower quota would add nothing, and would stay when the cpuset is widened
	}
	if err := pl.profile.checkCeiling(cpuLimit, asked); err != nil {
		return err
	}
	pl.limits.MilliCPUs = asked
	pl.changed(inLimits, "a cpuset with no quota asks for its CPUs",
		"took the cpuset for a request of %s", cpuLimit.format(asked))
	return nil
}
