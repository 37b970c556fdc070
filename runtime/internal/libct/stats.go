package libct

import (
	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/types"
)

// Stats returns a cgroup's counters in the form that runc's events command prints.
func Stats(from *cgroups.Stats) *types.Stats {
	cpu, memory, io := from.CpuStats, from.MemoryStats, from.BlkioStats
	stats := &types.Stats{
		CPU: types.Cpu{
			Usage: types.CpuUsage{
				Total:  cpu.CpuUsage.TotalUsage,
				Kernel: cpu.CpuUsage.UsageInKernelmode, User: cpu.CpuUsage.UsageInUsermode,
				Percpu:       cpu.CpuUsage.PercpuUsage,
				PercpuKernel: cpu.CpuUsage.PercpuUsageInKernelmode,
				PercpuUser:   cpu.CpuUsage.PercpuUsageInUsermode,
			},
			Throttling: types.Throttling(cpu.ThrottlingData),
			PSI:        cpu.PSI,
		},
		CPUSet: types.CPUSet(from.CPUSetStats),
		Memory: types.Memory{
			Cache: memory.Cache, Raw: memory.Stats, PSI: memory.PSI,
			Usage: memoryEntry(memory.Usage), Swap: memoryEntry(memory.SwapUsage),
			Kernel: memoryEntry(memory.KernelUsage), KernelTCP: memoryEntry(memory.KernelTCPUsage),
		},
		Pids: types.Pids{Current: from.PidsStats.Current, Limit: from.PidsStats.Limit},
		Blkio: types.Blkio{
			IoServiceBytesRecursive: ioEntries(io.IoServiceBytesRecursive),
			IoServicedRecursive:     ioEntries(io.IoServicedRecursive),
			IoQueuedRecursive:       ioEntries(io.IoQueuedRecursive),
			IoServiceTimeRecursive:  ioEntries(io.IoServiceTimeRecursive),
			IoWaitTimeRecursive:     ioEntries(io.IoWaitTimeRecursive),
			IoMergedRecursive:       ioEntries(io.IoMergedRecursive),
			IoTimeRecursive:         ioEntries(io.IoTimeRecursive),
			SectorsRecursive:        ioEntries(io.SectorsRecursive),
			PSI:                     io.PSI,
		},
		Hugetlb: map[string]types.Hugetlb{},
	}
	for size, pages := range from.HugetlbStats {
		stats.Hugetlb[size] = types.Hugetlb{Usage: pages.Usage, Max: pages.MaxUsage, Failcnt: pages.Failcnt}
	}
	return stats
}

func memoryEntry(from cgroups.MemoryData) types.MemoryEntry {
	return types.MemoryEntry{Limit: from.Limit, Usage: from.Usage, Max: from.MaxUsage, Failcnt: from.Failcnt}
}

func ioEntries(from []cgroups.BlkioStatEntry) []types.BlkioEntry {
	var entries []types.BlkioEntry
	for _, entry := range from {
		entries = append(entries, types.BlkioEntry(entry))
	}
	return entries
}
