//go:build lane

package installing

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"strings"
	"testing"
)

func installDeb(t *testing.T) {
	t.Helper()
	freshMachine(t)
	check.OK(t, rig.Run("dpkg", "--install", deb))
	t.Cleanup(func() { check.OK(t, rig.Run("dpkg", "--purge", "hardened")) })
}

func TestTheDebRunsTheMainJobUpgradesAndGoes(t *testing.T) {
	const enabled = "/etc/systemd/system/multi-user.target.wants/hardenedd.service"
	installDeb(t)
	check.Prints(t, rig.Run("dpkg", "--verify", "hardened"), "")
	check.Contains(t, read(enabled), "ExecStart=/usr/bin/hardenedd")
	runMainJob(t, "/usr/bin/hardened")

	name, monitor := check.UniqueName("service"), rig.MonitorPID()
	check.OK(t, rig.Run("docker", "run", "--detach", "--runtime=hardened", "--name", name, rig.Image, "probe", "wait"))
	check.OK(t, rig.Run("dpkg", "--install", deb)) // to dpkg, an upgrade like any other
	check.Equal(t, "an upgrade replaces the monitor", rig.MonitorPID() != monitor, true)
	monitor = rig.KeeperPID()
	check.Prints(t, rig.Run("docker", "exec", name, "probe", "mount"), "EPERM")

	check.Fails(t, rig.Run("dpkg", "--remove", "hardened"), "Containers still run under hardened")
	check.OK(t, rig.Run("docker", "rm", "--force", name))
	check.OK(t, rig.Run("hardened", "install", "containerd"))
	check.OK(t, rig.Run("dpkg", "--remove", "hardened"))
	awaitEnd(t, monitor)
	for _, config := range []string{"/etc/docker/daemon.json", "/etc/containerd/config.toml"} {
		check.Equal(t, config+" names the runtime", strings.Contains(read(config), "hardened"), false)
	}

	check.OK(t, rig.Run("dpkg", "--purge", "hardened"))
	_, err := os.Lstat(enabled)
	check.Equal(t, "the unit's link is gone", os.IsNotExist(err), true)
	check.Contains(t, read("/var/lib/hardened/audit.jsonl"), name)
}
