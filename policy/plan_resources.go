package policy

import (
	"cmp"
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/cpulist"
	"maps"
	"math"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// The kernel's default and bounds for the period over which CPU time is capped, in microseconds.
const (
	defaultPeriod  = 100_000
	shortestPeriod = 1_000
	longestPeriod  = 1_000_000
)

// harmlessCgroupFiles are the prefixes of the cgroup v2 files that cannot lift a cap.
var harmlessCgroupFiles = []string{
	"memory.oom.group", "memory.min", "memory.low", "memory.high", "memory.swap.high", "memory.zswap.",
	"cpu.weight", "cpu.idle", "cpuset.cpus", "cpuset.mems", "io.", "hugetlb.",
}

func (pl *planner) planResources(plan *Plan, request *Request) error {
	resources := copyOf(plan.Spec.Linux.Resources)
	plan.Spec.Linux.Resources = resources
	plan.noteAsked(resources)
	if err := pl.readCPUSet(resources, false); err != nil {
		return err
	}
	// The kubelet, whose changes to a cpuset ask for nothing, gives every container shares.
	cpu := valueOf(resources.CPU)
	isPinned := cpulist.Count(cpu.Cpus) > 0 && valueOf(cpu.Shares) == 0
	plan.FollowsCPUSet = isPinned && plan.AskedQuota == 0 && !pl.hasCPUAnnotation
	// This is the lot of a pause container, which has no limit of its own, in a pod that has one.
	if enclosing := request.EnclosingMilliCPUs; enclosing > 0 && enclosing <= pl.limits.MilliCPUs {
		pl.limits.MilliCPUs = enclosing
		pl.isCappedFromAbove = true
	}
	return pl.capResources(resources, defaultPeriod, false)
}

// capResources gives r every cap, within the ceilings. It replaces the sections that it changes.
func (pl *planner) capResources(r *specs.LinuxResources, period uint64, updating bool) (err error) {
	r.Memory = copyOf(r.Memory)
	r.CPU = copyOf(r.CPU)
	r.Pids = copyOf(r.Pids)
	r.Unified = maps.Clone(r.Unified)
	if err := pl.capMemory(r, updating); err != nil {
		return err
	}
	if err := pl.capCPU(r.CPU, period, updating); err != nil {
		return err
	}
	if r.Pids.Limit, err = pl.grant(taskLimit, valueOf(r.Pids.Limit), updating); err != nil {
		return err
	}
	for _, file := range sortedKeys(r.Unified) {
		harmless := hasAnyPrefix(file, harmlessCgroupFiles)
		if !harmless || strings.Contains(file, "/") || strings.HasSuffix(file, ".partition") {
			return refuseAlways(codes.Uncapped, fmt.Sprintf("the cgroup file %.64q", file),
				"it could lift a limit; use the request's memory, cpu and pids fields")
		}
	}
	return nil
}

// grant returns what was asked for, if it is within the ceiling, or else what applies unasked.
func (pl *planner) grant(l limit, asked int64, updating bool) (*int64, error) {
	granted := l.in(&pl.limits)
	switch {
	case asked > 0:
		if err := pl.profile.checkCeiling(l, asked); err != nil {
			return nil, err
		}
		*granted = asked
		if !updating {
			pl.profile.noteAsked("limits." + l.key)
		}
	case asked < 0 && updating:
		why := fmt.Sprintf("ceilings.%s is %s", l.key, l.unit.Format(*l.in(&pl.profile.Ceilings)))
		return nil, refuseAlways(codes.Uncapped, "unlimited "+l.key, why)
	case !updating:
		pl.changed(inLimits, "the request sets no limit", "limited %s to %s", l.key, l.unit.Format(*granted))
	}
	return new(*granted), nil
}

func (pl *planner) capMemory(r *specs.LinuxResources, updating bool) (err error) {
	memory := r.Memory
	if valueOf(memory.DisableOOMKiller) {
		return refuseAlways(codes.Uncapped, pl.profile.spell(oomOption),
			"a container at its memory limit would hang instead of ending")
	}
	if memory.Limit, err = pl.grant(memoryLimit, valueOf(memory.Limit), updating); err != nil {
		return err
	}
	if err := pl.readSwapFile(r); err != nil {
		return err
	}

	// The request counts memory and swap together. Docker asks for as much swap as memory
	// whenever it is given a memory limit, so too much is trimmed and not refused.
	switch total, most := valueOf(memory.Swap), pl.profile.Ceilings.Swap; {
	case total > 0 && total < pl.limits.Memory:
		what := "a memory-and-swap limit of " + swapLimit.unit.Format(total)
		return refuseInvalid(what, "it is below the memory limit, which it includes")
	case total < 0 || total-pl.limits.Memory > most:
		pl.limits.Swap = most
		pl.changed(inLimits, "ceilings.swap allows no more", "limited swap to %s", swapLimit.unit.Format(most))
	case total > 0:
		pl.limits.Swap = total - pl.limits.Memory
	case !updating:
		pl.changed(inLimits, "the request sets no limit", "limited swap to %s", swapLimit.unit.Format(pl.limits.Swap))
	}
	memory.Swap = new(pl.limits.Memory + pl.limits.Swap)
	if pl.node.NoSwapAccounting {
		if pl.node.Size.Swap > 0 {
			const why = "the node has swap, and its kernel cannot limit it"
			fix := advise("boot with swapaccount=1, or turn swap off")
			return Refuse(codes.Node, "a container on this node", why, fix)
		}
		memory.Swap = nil
	}
	return nil
}

// swapFile is how the kubelet grants swap. It outranks the request's field, which containerd fills unasked.
const swapFile = "memory.swap.max"

// readSwapFile moves the file's value into that field, so that one setting decides.
func (pl *planner) readSwapFile(r *specs.LinuxResources) error {
	text, ok := r.Unified[swapFile]
	if !ok {
		return nil
	}
	delete(r.Unified, swapFile)
	pl.changed(inLimits, "ceilings.swap bounds it", "took the cgroup file %s for a request of swap", swapFile)
	if strings.TrimSpace(text) == "max" {
		r.Memory.Swap = new(int64(-1))
		return nil
	}
	swap, err := swapLimit.parse(text, pl.node)
	if err != nil {
		return refuseInvalid("the cgroup file "+swapFile, err.Error())
	}
	r.Memory.Swap = new(pl.limits.Memory + swap)
	return nil
}

func (pl *planner) capCPU(cpu *specs.LinuxCPU, period uint64, updating bool) error {
	if valueOf(cpu.RealtimeRuntime) != 0 {
		return refuseAlways(codes.Uncapped, "real-time CPU (--cpu-rt-runtime)", whyNoRealTime)
	}
	period = cmp.Or(valueOf(cpu.Period), period)
	if period < shortestPeriod || period > longestPeriod {
		return refuseInvalid(fmt.Sprintf("a CPU period of %d µs", period), "the kernel takes 1 ms to 1 s")
	}
	// A quota of -1 is not a person's wish: the kubelet sends it for a container with no CPU limit.
	quota := max(valueOf(cpu.Quota), 0)
	asked := int64(min(math.Ceil(float64(quota)*1000/float64(period)), 1<<52))
	granted, err := pl.grant(cpuLimit, asked, updating)
	if err != nil {
		return err
	}
	cpu.Period = &period
	cpu.Quota = new(cmp.Or(quota, max(*granted*int64(period)/1000, 1)))
	if quota == 0 && pl.isCappedFromAbove {
		cpu.Quota = nil // the kernel would not let the cap above be lowered past one of its own
	}
	return nil
}
