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
