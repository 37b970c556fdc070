package faults

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// cpuTimeOf leaves out threads that have ended, and Go seldom ends one.
func cpuTimeOf(t *testing.T, pids ...int) (sum time.Duration) {
	for _, pid := range pids {
		for _, path := range check.Must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)))(t) {
			var used time.Duration
			content, _ := os.ReadFile(path)
			_, _ = fmt.Sscan(string(content), &used)
			sum += used
		}
	}
	return sum
}

// The bound is from above, so a busy machine cannot break it.
func TestWorkForAContainerStaysWithinItsCap(t *testing.T) {
	const milliCPUs, slack = 50, time.Second
	// The monitor reckons with a fixed cost for waking a thread, which is higher under emulation.
	slowdown := time.Duration(rig.Slowdown())
	for name, c := range map[string]struct{ profile, script string }{
		"writes": {"filesystem = {mode = 'temp_only', writable = ['/root']}", "while :; do echo >/tmp/file; done"},
		"denied": {"filesystem = {mode = 'read_only', writable = ['/root']}", "while :; do echo >/x; done 2>/dev/null"},
		"output": {`output = {filter = true, redact = ['(\w+\W+){9}!x']}`, "probe flood 100000 >/proc/1/fd/1"},
	} {
		t.Run(name, func(t *testing.T) {
			setProfile(t, patient+"\n"+c.profile)
			b := newBox(t, onCue("echo busy >/root/out; "+c.script))
			const run = `"$0" run --detach --bundle "$1" "$2" >/dev/null`
			check.OK(t, rig.Run("sh", "-c", run, rig.Hardened, b.bundle, b.id))
			check.OK(t, hardened(fmt.Sprint("update --cpu-quota ", milliCPUs*100), b.id))
			b.cue()
			check.Eventually(t, "busy", b.out)
			helpers := matching("^hardenedd relay " + b.id + "$")
			if len(helpers) == 0 {
				helpers = []int{rig.MonitorPID(), rig.KeeperPID()}
			}
			began, before := time.Now(), cpuTimeOf(t, helpers...)
			time.Sleep(slowdown * 2 * time.Second)
			used := cpuTimeOf(t, helpers...) - before
			elapsed := time.Since(began)
			t.Logf("%v in %v", used, elapsed)
			if most := (elapsed + slack) * milliCPUs / 1000; used > slowdown*most || used < most/20 {
				t.Errorf("want some work, and at most %v", slowdown*most)
			}
			check.Equal(t, "its state", b.status(), "running")
		})
	}
}
