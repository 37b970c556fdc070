//go:build lane

package builds

import (
	"encoding/json"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"hardened/internal/ops/doctor"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func finding(t *testing.T, name string) doctor.Check {
	t.Helper()
	var report struct{ Checks []doctor.Check }
	result := hardened("doctor", "--json")
	check.NoError(t, json.Unmarshal([]byte(result.Stdout), &report))
	i := slices.IndexFunc(report.Checks, func(c doctor.Check) bool { return c.Name == name })
	if i < 0 {
		t.Fatalf("no check %q in %v", name, result)
	}
	return report.Checks[i]
}

func (b *builder) finding(t *testing.T) string {
	t.Helper()
	found := finding(t, map[*builder]string{docker: "docker build", buildKitd: "buildkit"}[b])
	return string(found.Status) + ": " + found.Detail + "; " + found.Remedy
}

func TestDoctorSaysWhatABuildThenShows(t *testing.T) {
	const dockerfile = start + "RUN probe connect tcp " + echo + "\n"
	withEach(t, func(t *testing.T, b *builder) {
		check.Contains(t, check.OK(t, hardened("uninstall", "--builds", b.name)), "systemctl restart "+b.name)
		check.Fails(t, b.build(t, dockerfile).Result)
		left := check.Must(filepath.Glob(layout.ConfigDir + "/runtimes/" + b.name + "-builds"))(t)
		check.Equal(t, "scripts left", len(left), 0)

		check.NoError(t, b.restart())
		check.Contains(t, b.finding(t), "warning: ", "runc and no floor", "install "+b.name+" --builds")
		check.Equal(t, "uninstalled", b.build(t, dockerfile).succeeded(t), "ok")

		check.Contains(t, check.OK(t, hardened("install", b.name, "--builds", profile)), "systemctl restart "+b.name)
		check.Contains(t, b.finding(t), "warning: ", "systemctl restart "+b.name)
		check.Equal(t, "before the restart", b.build(t, dockerfile).succeeded(t), "ok")

		check.NoError(t, b.restart())
		check.Contains(t, b.finding(t), "ok: ", "under the profile "+profile)
		check.Contains(t, b.build(t, dockerfile).succeeded(t), "EPERM")
		check.Prints(t, hardened("install", b.name), "Nothing to change.")
	})
}

func TestAnotherProfileNeedsNoRestart(t *testing.T) {
	withEach(t, func(t *testing.T, b *builder) {
		defer func() { check.OK(t, hardened("install", b.name, "--builds", profile)) }()
		lacks(t, check.OK(t, hardened("install", b.name, "--builds", "default")), "restart")
		b.build(t, start+"RUN true\n").succeeded(t)
		check.Equal(t, "the profile", check.Must(rig.Why("build"))(t).Profile, "default")
	})
}

func TestInstallRefusesWhatCannotWork(t *testing.T) {
	before := check.Must(os.ReadFile(dropIn))(t)
	check.Fails(t, hardened("install", "docker", "--builds", "missing"), "there is none of that name")
	check.Fails(t, hardened("install", "docker", "--builds", "debug"),
		"[[exceptions.debug.build]] with selectable = true")
	check.Fails(t, hardened("install", "docker", "--builds", ""), "--builds needs a profile")
	check.Fails(t, hardened("install", "containerd", "--builds", profile), "containerd runs no builds")
	check.Equal(t, "the drop-in", string(check.Must(os.ReadFile(dropIn))(t)), string(before))
	check.Contains(t, docker.finding(t), "under the profile "+profile)
}

func TestDoctorFindsABuilderInAContainer(t *testing.T) {
	root := t.TempDir()
	check.NoError(t, rig.CopyProgram(rig.Probe, root+"/buildkitd"))
	standIn := exec.Command("chroot", root, "/buildkitd", "wait")
	check.NoError(t, standIn.Start())
	t.Cleanup(func() { _, _ = standIn.Process.Kill(), standIn.Wait() })
	check.Contains(t, finding(t, "other builders").Detail, "no floor; 1 found")
}
