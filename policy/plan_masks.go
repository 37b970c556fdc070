package policy

import (
	"slices"
	"strings"
)

var (
	// maskedPaths show the kernel's memory, the host's hardware, or timings of other tenants.
	maskedPaths = []string{
		"/proc/kcore", "/proc/kallsyms", "/proc/keys", "/proc/kpagecgroup", "/proc/kpagecount", "/proc/kpageflags",
		"/proc/pagetypeinfo", "/proc/slabinfo", "/proc/vmallocinfo",
		"/proc/interrupts", "/proc/latency_stats", "/proc/sched_debug", "/proc/timer_list", "/proc/timer_stats",
		"/proc/acpi", "/proc/asound", "/proc/scsi",
		"/sys/firmware", "/sys/devices/virtual/powercap", "/sys/kernel/slab",
	}
	// readOnlyPaths let root change the kernel's settings, with no capability.
	readOnlyPaths = []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/bus", "/proc/fs", "/proc/irq"}
)

func (pl *planner) planMasks(plan *Plan, _ *Request) error {
	linux := plan.Spec.Linux
	if missing := missingFrom(linux.MaskedPaths, maskedPaths); len(missing) > 0 {
		linux.MaskedPaths = slices.Concat(linux.MaskedPaths, missing)
		pl.changed(inMasks, "they show the kernel's memory or the host's hardware",
			"masked %s", strings.Join(missing, ", "))
	}
	if missing := missingFrom(linux.ReadonlyPaths, readOnlyPaths); len(missing) > 0 {
		linux.ReadonlyPaths = slices.Concat(linux.ReadonlyPaths, missing)
		pl.changed(inMasks, "they change the kernel's settings", "made %s read-only", strings.Join(missing, ", "))
	}
	return nil
}
