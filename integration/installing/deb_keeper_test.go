//go:build lane

package installing

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"strconv"
	"syscall"
	"testing"
)

func TestTheUnitOutlivesItsKeeper(t *testing.T) {
	installDeb(t)
	startSystemd(t)
	show := func(property string) string {
		return systemctl("show", "--value", "--property", property, "hardenedd").Stdout
	}
	check.OK(t, systemctl("link", "/usr/lib/systemd/system/hardenedd.service"))
	check.OK(t, systemctl("start", "hardenedd"))
	id, bundle := check.UniqueName("c"), check.Must(rig.WriteBundle(rig.NewSpec(root, "probe", "wait")))(t)
	check.OK(t, rig.Run("hardened", "run", "--detach", "--bundle", bundle, id))
	defer rig.Run("hardened", "delete", "--force", id)

	for range 2 {
		check.NoError(t, syscall.Kill(rig.KeeperPID(), syscall.SIGKILL))
		check.Eventually(t, "true", func() string {
			return strconv.FormatBool(rig.KeeperPID() > 1 && show("MainPID") == strconv.Itoa(rig.KeeperPID()))
		})
		check.OK(t, systemctl("reload", "hardenedd"))
		check.Equal(t, "the unit's state", show("ActiveState"), "active")
		check.Prints(t, rig.Run("hardened", "exec", id, "probe", "mount"), "EPERM")
	}

	check.OK(t, systemctl("kill", "--signal", "KILL", "hardenedd"))
	check.Eventually(t, "1", func() string { return show("NRestarts") })
	check.Verdict(t, id, record.MonitorLost)
	check.Eventually(t, "running", func() string { return show("SubState") })
	check.OK(t, systemctl("stop", "hardenedd"))
	check.Equal(t, "the unit's state", show("ActiveState"), "inactive")
	check.Equal(t, "the monitor", rig.MonitorPID(), 0)
}
