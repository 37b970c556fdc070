//go:build guest

package integration

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"strings"
	"syscall"
	"testing"
)

func TestSystemdGuestIsWhatMostUsersRun(t *testing.T) {
	check.Prints(t, docker(t, "info", "--format", "{{.CgroupDriver}} {{.CgroupVersion}}"), "systemd 2")
	check.Prints(t, dockerRun(t, "hardened", "", "cat", "/proc/self/attr/current"), "docker-default (enforce)")
}

func TestSystemdReloadKeepsLimitsAndTheEgressFilter(t *testing.T) {
	name := dockerStart(t, "hardened", "", "probe", "wait")
	check.OK(t, docker(t, "update", "--pids-limit", "77", name))
	id := start(t, onLAN(probe("wait")), "--systemd-cgroup")
	check.OK(t, rig.Run("systemctl", "is-active", "hardened-"+id+".scope"))
	for _, verb := range []string{"daemon-reload", "daemon-reexec"} {
		check.OK(t, rig.Run("systemctl", verb))
		script := readLimits + "; probe connect tcp " + server4
		check.Prints(t, docker(t, "exec", name, "sh", "-c", script), "536870912 536870912 200000 77\nEPERM")
		check.Prints(t, hardened("exec", id, "sh", "-c", script), "536870912 536870912 200000 1024\nEPERM")
	}
}

func TestSystemdScopeThatIsGoneStillHasItsUsage(t *testing.T) {
	_, id := run(t, shell("probe spin 1 300; exec probe allocate 100"), append(config(t, "profiles.default.limits.memory = '48m'"), "--systemd-cgroup")...)
	if u := check.Verdict(t, id, record.MemoryExceeded).Usage; u.CPUMS < 1 || u.MemoryPeakBytes < 40<<20 {
		t.Errorf("%+v", u)
	}
}

func TestSystemdStoppingAnEngineSparesTheMonitorThatItStarted(t *testing.T) {
	check.StopMonitor(t, syscall.SIGTERM)
	id := newID(t, rig.Hardened)
	launch := strings.Join([]string{rig.Hardened, "--systemd-cgroup run -d -b", bundleOf(t, probe("wait")), id}, " ")
	check.OK(t, rig.Run("systemd-run", "--unit=engine", "--service-type=oneshot", "--remain-after-exit", "sh", "-c", launch+" >/dev/null 2>&1"))
	check.OK(t, rig.Run("systemctl", "stop", "engine"))
	check.Verdict(t, id, record.Running)
}
