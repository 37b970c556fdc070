package host

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontainers/cgroups"
)

// ExpectMigration gets the kernel ready for a process to be moved between cgroups. The first move after
// a pause waits for an RCU grace period, of about 10 ms, and those that follow it soon do not.
// So we move ourselves to where we are, in the background, and that wait passes while we do other work.
func ExpectMigration() {
	go func() {
		mount := "/sys/fs/cgroup"
		if !cgroups.IsCgroup2UnifiedMode() {
			mount += "/unified"
		}
		own, _ := cgroups.ParseCgroupFile("/proc/self/cgroup")
		// In a cgroup namespace, the path may be that of another cgroup.
		folder := filepath.Join(mount, own[""])
		if members, _ := cgroups.GetPids(folder); slices.Contains(members, os.Getpid()) {
			_ = cgroups.WriteCgroupProc(folder, os.Getpid())
		}
	}()
}

// ExpectExec is as ExpectMigration, except under cgroup v2 alone, where an exec is born in its cgroup.
func ExpectExec() {
	if !cgroups.IsCgroup2UnifiedMode() {
		ExpectMigration()
	}
}
