package check

import (
	"fmt"
	"hardened/integration/internal/rig"
	"syscall"
	"testing"
)

// StopMonitor signals the keeper and the monitor, if there are any, and waits for their end.
func StopMonitor(t testing.TB, signal syscall.Signal) {
	t.Helper()
	keeper, monitor := rig.KeeperPID(), rig.MonitorPID()
	for _, pid := range []int{keeper, monitor} {
		if pid > 1 {
			_ = syscall.Kill(pid, signal) // the first may have passed it on
		}
	}
	NoError(t, rig.Await(func() error {
		for _, pid := range []int{keeper, monitor} {
			if pid > 1 && syscall.Kill(pid, 0) == nil {
				return fmt.Errorf("the process %d lives on", pid)
			}
		}
		return nil
	}))
}

// CrashMonitor kills the monitor, and returns once the next one answers.
func CrashMonitor(t testing.TB) {
	t.Helper()
	old := rig.MonitorPID()
	if old == 0 {
		t.Fatal("there is no monitor")
	}
	NoError(t, syscall.Kill(old, syscall.SIGKILL))
	AwaitMonitorAfter(t, old)
}

// AwaitMonitorAfter returns once a monitor answers whose pid is not old.
func AwaitMonitorAfter(t testing.TB, old int) {
	t.Helper()
	NoError(t, rig.Await(func() error {
		if pid := rig.MonitorPID(); pid == old || pid == 0 {
			return fmt.Errorf("the monitor is %d", pid)
		}
		return nil
	}))
}
