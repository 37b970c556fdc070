//go:build lane

package installing

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"os/exec"
	"strconv"
	"testing"
)

// systemd claims every process in its cgroup, so it gets one of its own.
const managerScript = `for top in /sys/fs/cgroup /sys/fs/cgroup/unified /sys/fs/cgroup/systemd; do
	if [ -e $top/cgroup.procs ]; then mkdir -p $top/manager && echo 0 >$top/manager/cgroup.procs; fi
done
exec /lib/systemd/systemd --user --unit=basic.target`

// startSystemd starts a user's manager for root. Unlike the system's, it sets nothing that the whole machine shares.
func startSystemd(t *testing.T) {
	t.Helper()
	t.Setenv("XDG_RUNTIME_DIR", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	check.NoError(t, os.MkdirAll("/run/systemd/system", 0o755))
	t.Cleanup(func() { check.NoError(t, os.RemoveAll("/run/systemd")) })
	t.Cleanup(check.Must(rig.StartDaemon(exec.Command("sh", "-ec", managerScript), func() error { return systemctl("show").Err() }))(t).Stop)
}

func systemctl(args ...string) rig.Result {
	return rig.Run("systemctl", append([]string{"--user"}, args...)...)
}

func TestTheUnitGivesWayToAMonitorThatRuns(t *testing.T) {
	installDeb(t)
	startSystemd(t)
	show := func(property string) string {
		return systemctl("show", "--value", "--property", property, "hardenedd").Stdout
	}
	check.OK(t, systemctl("link", "/usr/lib/systemd/system/hardenedd.service"))
	check.Contains(t, show("Before"), "docker.service", "containerd.service")

	check.OK(t, systemctl("start", "hardenedd"))
	before := rig.MonitorPID()
	check.OK(t, systemctl("reload", "hardenedd"))
	check.Equal(t, "a reload replaces the monitor", rig.MonitorPID() != before, true)
	check.Equal(t, "its keeper", strconv.Itoa(rig.KeeperPID()), show("MainPID"))
	check.OK(t, systemctl("stop", "hardenedd"))

	check.OK(t, rig.Run("hardened", "run", "--bundle", check.Must(rig.WriteBundle(rig.NewSpec(root, "true")))(t), check.UniqueName("c")))
	launched := rig.MonitorPID()
	check.OK(t, systemctl("start", "hardenedd"))
	check.Equal(t, "the unit's state", show("ActiveState"), "inactive")
	check.Equal(t, "the monitor", rig.MonitorPID(), launched)
}
