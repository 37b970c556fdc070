package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Update returns the terms with a change of resources applied. What the change leaves
// out or sets to zero stays as it is. The error is a [Refusal].
func (t Terms) Update(change *specs.LinuxResources, node Node) (Terms, []Change, error) {
	pl := &planner{profile: t.Profile, node: node, limits: t.Limits}
	next, now := copyOf(change), copyOf(t.Resources)
	pl.isCappedFromAbove = valueOf(now.CPU).Quota == nil
	if err := pl.readCPUSet(next, true); err != nil {
		return Terms{}, nil, err
	}
	if err := pl.capResources(next, cmp.Or(valueOf(valueOf(now.CPU).Period), defaultPeriod), true); err != nil {
		return Terms{}, nil, err
	}
	if err := t.Profile.checkIsolation(pl.limits); err != nil {
		return Terms{}, nil, err
	}

	// As under runc, an update cannot change these.
	next.Devices, next.HugepageLimits, next.Network, next.Rdma = now.Devices, now.HugepageLimits, now.Network, now.Rdma

	memory, cpu, io := valueOf(now.Memory), valueOf(now.CPU), valueOf(now.BlockIO)
	keep(&next.Memory.Reservation, memory.Reservation)
	keep(&next.Memory.CheckBeforeUpdate, memory.CheckBeforeUpdate)
	next.Memory.Swappiness = memory.Swappiness
	if valueOf(next.CPU.Idle) == 0 {
		keep(&next.CPU.Shares, cpu.Shares) // an idle cgroup has no shares
	}
	next.CPU.Cpus, next.CPU.Mems = cmp.Or(next.CPU.Cpus, cpu.Cpus), cmp.Or(next.CPU.Mems, cpu.Mems)
	next.BlockIO = copyOf(next.BlockIO)
	keep(&next.BlockIO.Weight, io.Weight)
	keep(&next.BlockIO.LeafWeight, io.LeafWeight)
	mergeByDevice(&next.BlockIO.WeightDevice, io.WeightDevice, func(d specs.LinuxWeightDevice) specs.LinuxBlockIODevice { return d.LinuxBlockIODevice })
	throttled := func(d specs.LinuxThrottleDevice) specs.LinuxBlockIODevice { return d.LinuxBlockIODevice }
	mergeByDevice(&next.BlockIO.ThrottleReadBpsDevice, io.ThrottleReadBpsDevice, throttled)
	mergeByDevice(&next.BlockIO.ThrottleWriteBpsDevice, io.ThrottleWriteBpsDevice, throttled)
	mergeByDevice(&next.BlockIO.ThrottleReadIOPSDevice, io.ThrottleReadIOPSDevice, throttled)
	mergeByDevice(&next.BlockIO.ThrottleWriteIOPSDevice, io.ThrottleWriteIOPSDevice, throttled)
	if len(now.Unified) > 0 {
		unified := maps.Clone(now.Unified)
		maps.Copy(unified, next.Unified)
		delete(unified, swapFile) // the terms of an earlier release can have it
		next.Unified = unified
	}
	return Terms{Profile: t.Profile, Limits: pl.limits, Resources: next, Variables: t.Variables, Task: t.Task}, pl.changes, nil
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
