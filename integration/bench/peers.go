package main

import (
	"hardened/integration/internal/rig"
	"slices"
	"time"

	dockerseccomp "github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// The limits of the profile default, which the peers get too.
const (
	memoryLimit = 512 << 20
	cpuPeriod   = 100_000
	cpuQuota    = 2 * cpuPeriod
	taskLimit   = 1024
)

type runtime struct {
	name, program string
	flags         []string
}

var (
	runc     = runtime{name: "runc", program: rig.Runc}
	crun     = runtime{name: "crun", program: rig.Built("crun/bin/crun")}
	gVisor   = runtime{"gVisor", "runsc", []string{"--oci-seccomp", "--network=none"}}
	hardened = runtime{name: "hardened", program: rig.Hardened}
)

func (r runtime) run(bundle, id string) (time.Duration, error) {
	return timed(r.program, slices.Concat(r.flags, []string{"run", "--bundle", bundle, id})...)
}

// keep starts so many containers, and returns their ids and a function that deletes them.
func (r runtime) keep(bundle string, count int) (ids []string, remove func(), err error) {
	for len(ids) < count && err == nil {
		ids = append(ids, newID())
		err = rig.Run(r.program, slices.Concat(r.flags, []string{"run", "--detach", "--bundle", bundle, ids[len(ids)-1]})...).Err()
	}
	return ids, func() {
		for _, id := range ids {
			rig.Run(r.program, "kill", id, "KILL")
		}
		for _, id := range ids {
			rig.Run(r.program, "delete", "--force", id)
		}
	}, err
}

func equalBundle(root string, command ...string) (string, error) {
	spec, err := equalSpec(root, command...)
	if err != nil {
		return "", err
	}
	return rig.WriteBundle(spec)
}

// equalSpec has Docker's default capabilities and seccomp profile, and the limits above.
func equalSpec(root string, command ...string) (_ *specs.Spec, err error) {
	spec := rig.NewSpec(root, command...)
	spec.Process.Env, spec.Process.NoNewPrivileges = []string{"PATH=/bin:/usr/bin"}, true
	resources := spec.Linux.Resources
	resources.Memory = &specs.LinuxMemory{Limit: new(int64(memoryLimit)), Swap: new(int64(memoryLimit))}
	resources.CPU = &specs.LinuxCPU{Quota: new(int64(cpuQuota)), Period: new(uint64(cpuPeriod))}
	resources.Pids = &specs.LinuxPids{Limit: new(int64(taskLimit))}
	spec.Linux.Seccomp, err = dockerseccomp.GetDefaultProfile(spec)
	return spec, err
}
