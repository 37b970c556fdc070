// Package host finds out the facts about the machine that policy decides on.
package host

import (
	"fmt"
	"hardened/policy"
	"hardened/runtime/internal/seccomp"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/moby/sys/userns"
	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"
)

// Node describes the machine.
func Node() (policy.Node, error) {
	var (
		info  unix.Sysinfo_t
		files unix.Rlimit
		procs procReader
	)
	if err := unix.Sysinfo(&info); err != nil {
		return policy.Node{}, os.NewSyscallError("sysinfo", err)
	}
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &files); err != nil {
		return policy.Node{}, os.NewSyscallError("getrlimit", err)
	}
	node := policy.Node{
		Arch: runtime.GOARCH,
		Size: policy.Limits{
			Memory:    int64(info.Totalram) * int64(info.Unit),
			Swap:      int64(info.Totalswap) * int64(info.Unit),
			MilliCPUs: 1000 * onlineCPUs(),
			Tasks:     min(procs.number("sys/kernel/pid_max"), procs.number("sys/kernel/threads-max")),
			OpenFiles: procs.number("sys/fs/nr_open"),
		},
		NoSwapAccounting: lacksSwapAccounting(),
		UnnamedSyscalls:  seccomp.Unnamed(),
	}
	node.MaxOpenFiles, node.MinOOMScore = node.Size.OpenFiles, -1000
	if !MayRaiseLimits() {
		node.MaxOpenFiles = int64(min(files.Max, uint64(node.Size.OpenFiles)))
		node.MinOOMScore = int(min(procs.number("self/oom_score_adj"), 0))
	}
	return node, procs.err
}

// procReader reads numbers from /proc, and keeps the first error.
type procReader struct{ err error }

func (r *procReader) number(name string) int64 {
	var number int64
	content, err := os.ReadFile("/proc/" + name)
	if err == nil {
		number, err = strconv.ParseInt(strings.TrimSpace(string(content)), 10, 64)
	}
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("read /proc/%s: %w", name, err)
	}
	return number
}

// onlineCPUs does not go by our own affinity, which is the engine's and not a container's.
func onlineCPUs() int64 {
	content, _ := os.ReadFile("/sys/devices/system/cpu/online")
	count := 0
	for span := range strings.SplitSeq(strings.TrimSpace(string(content)), ",") {
		var first, last int
		if read, _ := fmt.Sscanf(span, "%d-%d", &first, &last); read > 0 {
			count += max(last-first, 0) + 1
		}
	}
	return int64(max(count, runtime.NumCPU()))
}

// MayRaiseLimits reports whether we have CAP_SYS_RESOURCE on the node.
func MayRaiseLimits() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[0].Effective&(1<<unix.CAP_SYS_RESOURCE) != 0 && !userns.RunningInUserNS()
}

// lacksSwapAccounting is about cgroup v1, where that is a boot option. Cgroup v2 always has it.
func lacksSwapAccounting() bool {
	return !cgroups.IsCgroup2UnifiedMode() && unix.Access("/sys/fs/cgroup/memory/memory.memsw.limit_in_bytes", unix.F_OK) != nil
}

// RequireCgroup2 fails on a node that has only cgroup v1.
func RequireCgroup2() error {
	if cgroups.IsCgroup2UnifiedMode() || cgroups.IsCgroup2HybridMode() {
		return nil
	}
	return &policy.Refusal{
		What: "a container on this node",
		Why:  "the egress filter needs cgroup v2, mounted at /sys/fs/cgroup or /sys/fs/cgroup/unified",
	}
}
