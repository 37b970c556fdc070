package faults

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"
)

func TestExecsLeaveNothing(t *testing.T) {
	for name, profile := range map[string]string{
		"timed":  "limits = {exec_time = '60s', processes = 64}",
		"scoped": "limits.exec_time = '60s'\ntools.all = {programs = ['/bin/true'], allow = []}",
	} {
		t.Run(name, func(t *testing.T) {
			setProfile(t, profile)
			b := newBox(t, idle).start()
			left := func() string {
				cgroups := rig.Run("sh", "-c", "find /sys/fs/cgroup -name 'exec-*' | wc -l").Stdout
				return fmt.Sprintf("<cgroups %s, descriptors %d and %d>", cgroups,
					descriptorsOf(rig.MonitorPID()), descriptorsOf(rig.KeeperPID()))
			}
			before := settled(t, left)
			for range rounds(25, 1000) {
				check.OK(t, b.exec("true"))
			}
			check.Fails(t, b.exec("nothing"))
			check.Eventually(t, before, left)
		})
	}
}

func TestTheNextMonitorRemovesTheCgroupOfAnExecThatIsOver(t *testing.T) {
	setProfile(t, "limits.exec_time = '60s'")
	b := newBox(t, idle).start()
	sh(t, "for d in $(find /sys/fs/cgroup -path '*/"+b.id+"/cgroup.kill'); do mkdir ${d%/*}/exec-left; done")
	left := func() string { return "<" + rig.Run("find", "/sys/fs/cgroup", "-name", "exec-*").Stdout + ">" }
	check.Contains(t, left(), "exec-left")
	check.CrashMonitor(t)
	check.Eventually(t, "<>", left)
}
