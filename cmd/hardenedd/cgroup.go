package main

import (
	"fmt"
	"os"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/manager"
	"github.com/sirupsen/logrus"
)

// Far above a container's, so that a kill does not queue behind the workloads that it is to stop.
const (
	cpuShares = 262144
	cpuWeight = 10000
)

// leaveLaunchersCgroups keeps the monitor from being charged to, or stopped with, the engine that happened to start it.
func leaveLaunchersCgroups() error {
	resources := &cgroups.Resources{SkipDevices: true, CpuShares: cpuShares, CpuWeight: cpuWeight}
	own, err := manager.New(&cgroups.Cgroup{Path: "/hardenedd", Resources: resources})
	if err == nil {
		err = own.Apply(os.Getpid())
	}
	if err != nil {
		return fmt.Errorf("move to a cgroup of its own: %w", err)
	}
	if err := own.Set(resources); err != nil {
		logrus.Warnf("kills may be late on a busy node: %v", err)
	}
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("-999"), 0) // needs CAP_SYS_RESOURCE
	return nil
}
