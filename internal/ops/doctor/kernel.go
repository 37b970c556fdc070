package doctor

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"
)

func kernelChecks() []Check {
	var name unix.Utsname
	_ = unix.Uname(&name)
	return []Check{
		checkRelease(unix.ByteSliceToString(name.Release[:])),
		checkBTF(), checkSeccomp(), checkCgroups(), checkControllers(), checkSwap(),
	}
}

func words(path string) []string {
	content, _ := os.ReadFile(path)
	return strings.Fields(string(content))
}

func exists(path string) bool { return unix.Access(path, unix.F_OK) == nil }

// checkRelease only warns: distributions backport features, and the containers that follow are the real test.
func checkRelease(release string) Check {
	var major, minor int
	_, _ = fmt.Sscanf(release, "%d.%d", &major, &minor)
	if major < 6 || major == 6 && minor < 1 {
		detail := release + " is older than any that hardened is tested on"
		return Check{"kernel", Warning, detail, "use Linux 6.1 or later"}
	}
	return passed("kernel", release)
}

func checkBTF() Check {
	if !exists("/sys/kernel/btf/vmlinux") {
		return failed("BTF", "the kernel does not describe its types, which the monitor's programs need",
			"use a kernel built with CONFIG_DEBUG_INFO_BTF=y")
	}
	return passed("BTF", "the kernel describes its types")
}

func checkSeccomp() Check {
	actions := words("/proc/sys/kernel/seccomp/actions_avail")
	if !slices.Contains(actions, "user_notif") || !slices.Contains(actions, "kill_process") {
		return failed("seccomp", "the kernel lacks filters with listeners",
			"use a kernel built with CONFIG_SECCOMP_FILTER=y")
	}
	return passed("seccomp", "filters and listeners")
}

func checkCgroups() Check {
	switch {
	case cgroups.IsCgroup2UnifiedMode():
		return passed("cgroups", "version 2")
	case cgroups.IsCgroup2HybridMode():
		return passed("cgroups", "version 1, with version 2 beside it")
	}
	return failed("cgroups", "there is no cgroup v2 hierarchy, which the egress filter needs",
		"boot with systemd.unified_cgroup_hierarchy=1")
}

func checkControllers() Check {
	unified := words("/sys/fs/cgroup/cgroup.controllers")
	missing := slices.DeleteFunc([]string{"memory", "cpu", "pids"}, func(name string) bool {
		return slices.Contains(unified, name) || exists("/sys/fs/cgroup/"+name+"/cgroup.procs")
	})
	if len(missing) > 0 {
		return failed("controllers", "missing: "+strings.Join(missing, ", "),
			"remove cgroup_disable from the kernel's command line, or add cgroup_enable="+missing[0])
	}
	return passed("controllers", "memory, cpu and pids")
}

func checkSwap() Check {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	switch {
	case info.Totalswap == 0:
		return passed("swap", "the node has none")
	case cgroups.IsCgroup2UnifiedMode(), exists("/sys/fs/cgroup/memory/memory.memsw.limit_in_bytes"):
		return passed("swap", "can be limited")
	}
	return failed("swap", "the node has swap, and cannot limit it", "boot with swapaccount=1, or turn swap off")
}
