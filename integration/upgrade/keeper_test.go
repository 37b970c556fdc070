//go:build lane

package upgrade

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"path/filepath"
	"syscall"
	"testing"
)

// startReleased starts a container under the released keeper and monitor, and then installs today's programs.
func startReleased(t *testing.T) container {
	t.Helper()
	reset := func() {
		check.StopMonitor(t, syscall.SIGTERM)
		check.NoError(t, install(released))
	}
	reset()
	t.Cleanup(reset)
	c := start(t, "hardened")
	t.Cleanup(func() { c.docker("rm", "--force") })
	check.NoError(t, install(current))
	return c
}

func replaceMonitor() rig.Result {
	return rig.Run(filepath.Join(installed, layout.MonitorProgram), "--replace")
}

func TestANewKeeperTakesOverFromTheReleasedOne(t *testing.T) {
	c := startReleased(t)
	check.OK(t, replaceMonitor())
	check.NoError(t, syscall.Kill(rig.KeeperPID(), syscall.SIGKILL))
	check.Eventually(t, "handed over to a new one; this one took over 1 containers", func() string {
		return hardened("audit", "--event", "monitor").Stdout
	})
	check.OK(t, replaceMonitor())
	check.Prints(t, c.sh("probe mount; probe connect tcp allowed.example:7"), "EPERM\nok")
}

func TestAReleasedMonitorWithoutItsKeeperShows(t *testing.T) {
	c := startReleased(t)
	check.NoError(t, syscall.Kill(rig.KeeperPID(), syscall.SIGKILL))
	check.Eventually(t, "without a keeper", func() string { return hardened("status").Stdout })
	check.Fails(t, replaceMonitor(), "keeper is gone")
	check.Prints(t, c.sh("probe mount"), "EPERM")
}
