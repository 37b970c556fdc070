// Package host finds out the facts about the machine that policy decides on.
package host

import (
	"hardened/internal/codes"
	"hardened/internal/node/nodesize"
	"hardened/policy"
	"hardened/runtime/internal/seccomp"
	"os"
	"runtime"

	"github.com/moby/sys/userns"
	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"
)

// LowestOOMScore is the kernel's. Only a process that may raise limits can give it.
const LowestOOMScore = -1000

// Node describes the machine.
func Node() (policy.Node, error) {
	size, err := nodesize.Read()
	if err != nil {
		return policy.Node{}, err
	}
	var files unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &files); err != nil {
		return policy.Node{}, os.NewSyscallError("getrlimit", err)
	}
	node := policy.Node{
		Arch: runtime.GOARCH, Size: size, NoSwapAccounting: lacksSwapAccounting(), UnnamedSyscalls: seccomp.Unnamed(),
		MaxOpenFiles: size.OpenFiles, MinOOMScore: LowestOOMScore,
	}
	if !MayRaiseLimits() {
		node.MaxOpenFiles = int64(min(files.Max, uint64(size.OpenFiles)))
		var score int64
		score, err = nodesize.ProcNumber("self/oom_score_adj")
		node.MinOOMScore = int(min(score, 0))
	}
	return node, err
}

// MayRaiseLimits reports whether we have CAP_SYS_RESOURCE on the node.
func MayRaiseLimits() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[0].Effective&(1<<unix.CAP_SYS_RESOURCE) != 0 && !userns.RunningInUserNS()
}

// lacksSwapAccounting is about cgroup v1, where that is a boot option. Cgroup v2 always has it.
func lacksSwapAccounting() bool {
	return !cgroups.IsCgroup2UnifiedMode() &&
		unix.Access("/sys/fs/cgroup/memory/memory.memsw.limit_in_bytes", unix.F_OK) != nil
}

// RequireCgroup2 fails on a node that has only cgroup v1.
func RequireCgroup2() error {
	if cgroups.IsCgroup2UnifiedMode() || cgroups.IsCgroup2HybridMode() {
		return nil
	}
	const why = "the egress filter needs cgroup v2, mounted at /sys/fs/cgroup or /sys/fs/cgroup/unified"
	return policy.Refuse(codes.Node, "a container on this node", why, nil)
}
