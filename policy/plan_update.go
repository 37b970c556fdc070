package policy

import (
	"cmp"
	"hardened/internal/cpulist"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Update returns the terms with a change of resources applied. What the change leaves
// out or sets to zero stays as it is. The error is a [Refusal].
func (t Terms) Update(change *specs.LinuxResources, node Node) (Terms, []Change, error) {
	pl := &planner{profile: t.Profile, node: node, limits: t.Limits}
	next, now := copyOf(change), copyOf(t.Resources)
	pl.isCappedFromAbove = valueOf(now.CPU).Quota == nil
	cpuset := valueOf(next.CPU).Cpus
	if valueOf(valueOf(next.CPU).Quota) < 0 && t.AskedQuota > 0 { // it gets what a request without a quota would
		pl.limits.MilliCPUs = max(pl.limits.MilliCPUs, t.Profile.Limits.MilliCPUs)
		cpuset = cmp.Or(cpuset, valueOf(now.CPU).Cpus)
	}
	if err := pl.readCPUSet(next, true); err != nil {
		return Terms{}, nil, forRunning(err)
	}
	t.noteAsked(next)
	if t.FollowsCPUSet && t.AskedQuota == 0 {
		pl.followCPUSet(cpuset)
	}
	t.repeatAsked(next)
	if err := pl.capResources(next, cmp.Or(valueOf(valueOf(now.CPU).Period), defaultPeriod), true); err != nil {
		return Terms{}, nil, forRunning(err)
	}
	if err := t.Profile.checkIsolation(pl.limits); err != nil {
		return Terms{}, nil, forRunning(err)
	}

	// As under runc, an update cannot change these.
	next.Devices = now.Devices
	next.HugepageLimits = now.HugepageLimits
	next.Network = now.Network
	next.Rdma = now.Rdma

	memory, cpu, io := valueOf(now.Memory), valueOf(now.CPU), valueOf(now.BlockIO)
	keep(&next.Memory.Reservation, memory.Reservation)
	next.Memory.Swappiness = memory.Swappiness
	if next.CPU.Idle == nil && valueOf(cpu.Idle) == 0 {
		keep(&next.CPU.Shares, cpu.Shares) // an idle cgroup takes no shares
	}
	next.CPU.Cpus = cmp.Or(next.CPU.Cpus, cpu.Cpus)
	next.CPU.Mems = cmp.Or(next.CPU.Mems, cpu.Mems)
	next.BlockIO = copyOf(next.BlockIO)
	keep(&next.BlockIO.Weight, io.Weight)
	keep(&next.BlockIO.LeafWeight, io.LeafWeight)
	weighted := func(d specs.LinuxWeightDevice) specs.LinuxBlockIODevice { return d.LinuxBlockIODevice }
	mergeByDevice(&next.BlockIO.WeightDevice, io.WeightDevice, weighted)
	throttled := func(d specs.LinuxThrottleDevice) specs.LinuxBlockIODevice { return d.LinuxBlockIODevice }
	mergeByDevice(&next.BlockIO.ThrottleReadBpsDevice, io.ThrottleReadBpsDevice, throttled)
	mergeByDevice(&next.BlockIO.ThrottleWriteBpsDevice, io.ThrottleWriteBpsDevice, throttled)
	mergeByDevice(&next.BlockIO.ThrottleReadIOPSDevice, io.ThrottleReadIOPSDevice, throttled)
	mergeByDevice(&next.BlockIO.ThrottleWriteIOPSDevice, io.ThrottleWriteIOPSDevice, throttled)
	// The old files of cgroup v2 are not written again, or they would outrank the update's fields.
	t.Limits = pl.limits
	t.Resources = next
	return t, pl.changes, nil
}

// followCPUSet gives the cap that a new cpuset is worth, from the profile's limit up to its ceiling.
func (pl *planner) followCPUSet(list string) {
	count := cpulist.Count(list)
	if count == 0 || pl.isCappedFromAbove {
		return
	}
	worth := min(count*1000, pl.node.Size.MilliCPUs, pl.profile.Ceilings.MilliCPUs)
	pl.limits.MilliCPUs = max(worth, pl.profile.Limits.MilliCPUs)
	pl.changed(inLimits, "the limit follows the cpuset, up to ceilings.cpus",
		"limited cpus to %s", cpuLimit.format(pl.limits.MilliCPUs))
}

// noteAsked takes in a request or an update, before any cap is applied to it.
func (t *Terms) noteAsked(r *specs.LinuxResources) {
	memory := valueOf(r.Memory)
	t.AskedQuota = max(cmp.Or(valueOf(valueOf(r.CPU).Quota), t.AskedQuota), 0)
	t.AskedSwap = max(cmp.Or(valueOf(memory.Swap), t.AskedSwap), 0)
	if _, hasFile := r.Unified[swapFile]; hasFile || valueOf(memory.Limit) > t.AskedSwap {
		t.AskedSwap = 0
	}
}

// repeatAsked completes an update as runc would. It replaces the sections that it changes.
func (t Terms) repeatAsked(r *specs.LinuxResources) {
	r.CPU = copyOf(r.CPU)
	r.Memory = copyOf(r.Memory)
	keep(&r.CPU.Quota, &t.AskedQuota)
	if valueOf(r.Memory.Limit) > 0 {
		keep(&r.Memory.Swap, &t.AskedSwap)
	}
}

// keep restores a setting's old value unless the update has a new one.
func keep[T comparable](next **T, old *T) {
	if valueOf(*next) == *new(T) {
		*next = old
	}
}

// mergeByDevice adds the old entries for the devices that the update does not name.
func mergeByDevice[T any](next *[]T, old []T, device func(T) specs.LinuxBlockIODevice) {
	named := map[specs.LinuxBlockIODevice]bool{}
	for _, entry := range *next {
		named[device(entry)] = true
	}
	kept := slices.DeleteFunc(slices.Clone(old), func(entry T) bool { return named[device(entry)] })
	*next = append(kept, *next...)
}
