package integration

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/ops/doctor"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func findings(t *testing.T, result rig.Result) map[string]doctor.Check {
	t.Helper()
	byName := map[string]doctor.Check{}
	for _, c := range decode[struct{ Checks []doctor.Check }](t, result.Stdout).Checks {
		byName[c.Name] = c
	}
	return byName
}

func TestDoctorProvesEachLayer(t *testing.T) {
	check.OK(t, docker(t, "version"))
	check.NodeConfig(t, "profiles.default.permit.syscalls = ['unshare']")
	check.OK(t, hardened("install", "docker"))
	result := hardened("doctor", "--json")
	check.OK(t, result)
	for _, name := range []string{"kernel", "BTF", "cgroups", "config", "docker", "system calls", "resource caps", "egress", "escape detection", "private users"} {
		check.Equal(t, name, findings(t, result)[name].Status, doctor.OK)
	}
	check.Equal(t, "leftovers", len(check.Must(filepath.Glob("/var/lib/hardened-doctor-*"))(t)), 0)
}

func TestDoctorSaysHowToMend(t *testing.T) {
	t.Run("a bad config", func(t *testing.T) {
		check.NodeConfig(t, "selectible = []")
		check.Fails(t, hardened("doctor"), "failed   config", `"selectable"`, "ok       egress")
	})
	t.Run("a profile that the engine lacks, and no BTF", func(t *testing.T) {
		check.NodeConfig(t, "selectable = ['new']\n[profiles.new]")
		result := rig.RunCmd(exec.Command("unshare", "--mount", "sh", "-c", `mount -t tmpfs none /sys/kernel/btf && "$0" doctor --json`, rig.Hardened))
		check.Fails(t, result)
		check.Contains(t, findings(t, result)["BTF"].Remedy, "CONFIG_DEBUG_INFO_BTF")
		check.Equal(t, "remedy", findings(t, result)["docker"].Remedy, "run: hardened install docker")
	})
	t.Run("too few ids", func(t *testing.T) {
		check.NodeFile(t, "/etc/subuid", "hardened:1000000000:65536\n")
		check.Contains(t, hardened("doctor").Stdout, "warning  private users", "hold not even one", "65600 for each")
	})
	t.Run("no monitor program", func(t *testing.T) {
		check.StopMonitor(t, syscall.SIGTERM)
		alone := filepath.Join(t.TempDir(), "hardened")
		check.NoError(t, rig.CopyProgram(rig.Hardened, alone))
		check.Fails(t, rig.Run(alone, "doctor"), "failed   egress", "hardenedd is missing")
	})
}
