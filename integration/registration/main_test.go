//go:build lane

// Package registration holds install, uninstall and doctor to what real engines load.
package registration

import (
	"encoding/json"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"hardened/internal/ops/doctor"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

var (
	fixture rig.Fixture
	// containerds are the machine's, Debian 13's and the newest.
	containerds = map[string]string{"1.7": rig.Built("docker26/usr/bin/containerd"), "2": rig.Built("containerd/containerd")}
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	var err error
	containerds["the machine's"], err = exec.LookPath("containerd")
	rig.OrExit(err)
	os.Exit(m.Run())
}

func hardened(args ...string) rig.Result { return rig.Run(rig.Hardened, args...) }

func write(t *testing.T, path, content string) {
	t.Helper()
	check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check.NoError(t, os.WriteFile(path, []byte(content), 0o644))
}

func link(t *testing.T, target, path string) {
	t.Helper()
	check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check.NoError(t, os.Symlink(target, path))
}

// emptyAfterwards removes what a test has put in some folders, which may be mounts.
func emptyAfterwards(t *testing.T, dirs ...string) {
	t.Helper()
	t.Cleanup(func() {
		for _, dir := range append(dirs, layout.ConfigDir) {
			entries, _ := filepath.Glob(dir + "/*")
			for _, entry := range entries {
				check.NoError(t, os.RemoveAll(entry))
			}
		}
	})
}

// snapshot describes the files in a folder.
func snapshot(t *testing.T, dir string) (all string) {
	t.Helper()
	check.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if content, err := os.ReadFile(path); err == nil {
			all += "== " + path + "\n" + string(content)
		}
		return err
	}))
	return all
}

func finding(t *testing.T, name string) (found doctor.Check) {
	t.Helper()
	var report struct{ Checks []doctor.Check }
	check.NoError(t, json.Unmarshal([]byte(hardened("doctor", "--json").Stdout), &report))
	for _, c := range report.Checks {
		if c.Name == name {
			found = c
		}
	}
	return found
}

type cri struct {
	Default  string `toml:"default_runtime_name"`
	Runtimes map[string]struct {
		Type    string `toml:"runtime_type"`
		Options struct{ SystemdCgroup bool }
	}
}

// dump asks a containerd which runtimes a config gives it.
func dump(t *testing.T, containerd, config string) cri {
	t.Helper()
	var dumped struct {
		Plugins map[string]struct{ Containerd cri }
	}
	output := check.OK(t, rig.Run(containerd, "--config", config, "config", "dump"))
	check.NoError(t, toml.Unmarshal([]byte(output), &dumped))
	for _, plugin := range []string{"io.containerd.cri.v1.runtime", "io.containerd.grpc.v1.cri"} {
		if found := dumped.Plugins[plugin].Containerd; found.Default != "" {
			return found
		}
	}
	t.Fatalf("no runtimes in:\n%s", output)
	return cri{}
}

// expectHandler checks that registering has added a handler with runc's cgroup driver, and taken nothing away.
func expectHandler(t *testing.T, before, after cri) {
	t.Helper()
	ours := after.Runtimes["hardened"]
	check.Equal(t, "the handler's type", ours.Type, "io.containerd.runc.v2")
	check.Equal(t, "its SystemdCgroup", ours.Options.SystemdCgroup, after.Runtimes["runc"].Options.SystemdCgroup)
	check.Equal(t, "the default", after.Default, before.Default)
	for name, runtime := range before.Runtimes {
		check.Equal(t, name, after.Runtimes[name], runtime)
	}
}
