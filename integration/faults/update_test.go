package faults

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Each update starts from where the last one left both containers, so none that fails may have changed runc's.
func TestUpdatesEndAsUnderRunc(t *testing.T) {
	setProfile(t, "ceilings.swap = '1GiB'")
	spec := rig.NewSpec(fixture.Root, "sleep", "3600")
	spec.Linux.Resources.CPU = &specs.LinuxCPU{Quota: new(int64(500_000)), Period: new(uint64(1_000_000))}
	spec.Linux.Resources.Memory = &specs.LinuxMemory{Limit: new(int64(128 << 20)), Swap: new(int64(256 << 20))}
	spec.Linux.Resources.Pids = &specs.LinuxPids{Limit: new(int64(100))}
	bundle := check.Must(rig.WriteBundle(spec))(t)
	ours, control := box{t: t, id: check.UniqueName("box")}, box{t: t, id: check.UniqueName("box")}
	for program, b := range map[string]box{rig.Hardened: ours, rig.Runc: control} {
		check.OK(t, rig.Run(program, "run", "--detach", "--bundle", bundle, b.id))
		defer rig.Run(program, "delete", "--force", b.id)
	}
	for _, flags := range []string{
		"--cpu-period 900000 --cpu-burst 500000", "--cpu-quota 1000", "--cpu-burst 0 --cpu-quota 33333",
		"--cpu-period 100000", "--pids-limit 50", "--cpu-period 50000 --cpu-quota 60000 --cpu-burst 60000",
		"--memory 64m", "--memory 200m --memory-reservation 10m", "--memory-swap 300m",
		"--memory 400m --memory-swap 400m",
		"--cpu-share 7", "--cpu-idle 1", "--cpuset-cpus 0", "--cpu-idle 0", "--cpu-share 300 --cpuset-mems 0",
	} {
		args := append(strings.Fields("update "+flags), control.id)
		isTaken := hardened("update "+flags, ours.id).Code == 0
		check.Equal(t, "whether it took "+flags, isTaken, rig.Run(rig.Runc, args...).Code == 0)
		check.Equal(t, "the limits after "+flags, ours.limits(), control.limits())
	}
}
