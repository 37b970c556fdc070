package policy

import (
	"errors"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const small = "selectable = ['small']\nprofiles.small.limits.open_files = 77"

func runUnder(t *testing.T, profile string, mounts ...specs.Mount) rig.Result {
	spec := rig.NewSpec(fixture.Root, "sh", "-c", "ulimit -n")
	spec.Process.Rlimits, spec.Mounts = nil, append(spec.Mounts, mounts...)
	return hardened("--profile", profile, "run", "--bundle", bundleOf(t, spec), check.UniqueName("c"))
}

func TestADropInIsAllThatAProfileNeeds(t *testing.T) {
	check.Fails(t, runUnder(t, "small"), "there is none of that name")
	dropIn(t, "small.toml", small)
	dropIn(t, "small.toml~", "an editor's backup")
	check.Prints(t, runUnder(t, "small"), "77")
	check.NoError(t, os.RemoveAll(layout.ConfigFile)) // so install would write the starter
	plan := hardened("install", "docker", "--dry-run", "--shim=false", "--engine-config", t.TempDir()+"/daemon.json")
	check.Contains(t, check.OK(t, plan), `"hardened-small"`, `"hardened-judge"`)

	check.NodeConfig(t, "selectable = ['judge']")
	check.Prints(t, runUnder(t, "small"), "77")
	check.Prints(t, runUnder(t, "judge"), "64")
}

func TestABadDropInStopsCreateAndCheck(t *testing.T) {
	link := func(path string) error {
		moved := path + ".real"
		return errors.Join(os.Rename(path, moved), os.Symlink(moved, path), os.Lchown(path, 1000, 0))
	}
	for want, spoil := range map[string]func(path string) error{
		"small.toml:2: profiles.small: already defined at " + dropIns + "/old.toml:2": func(path string) error { return os.Link(path, dropIns+"/old.toml") },
		"small.toml is writable by others":                                            func(path string) error { return os.Chmod(path, 0o664) },
		"conf.d is writable by others":                                                func(string) error { return os.Chmod(dropIns, 0o777|os.ModeSticky) },
		"small.toml belongs to user 1000,":                                            func(path string) error { return os.Chown(path, 1000, 0) },
		"run: chown -h root":                                                          link,
	} {
		t.Run(want, func(t *testing.T) {
			check.NoError(t, spoil(dropIn(t, "small.toml", small)))
			check.Fails(t, runUnder(t, "small"), want)
			check.Fails(t, hardened("policy", "check"), want)
		})
	}
}

func TestNoContainerCanMountWhatADropInLeadsTo(t *testing.T) {
	elsewhere, path := t.TempDir(), dropIn(t, "small.toml", small)
	mount := specs.Mount{Source: elsewhere, Destination: "/root", Options: []string{"bind"}}
	check.Prints(t, runUnder(t, "small", mount), "77")
	write(t, filepath.Join(elsewhere, "real"), small, 0o644)
	check.NoError(t, errors.Join(os.Remove(path), os.Symlink(filepath.Join(elsewhere, "real"), path)))
	check.Prints(t, runUnder(t, "small"), "77")
	check.Fails(t, runUnder(t, "small", mount), "one of hardened's own files")
}

func TestTheMonitorReadsDropIns(t *testing.T) {
	check.OK(t, runUnder(t, "default"))
	dropIn(t, "metrics.toml", "monitor.metrics = '127.0.0.1:9464'")
	check.Eventually(t, "hardened_", func() string {
		response, err := http.Get("http://127.0.0.1:9464/metrics")
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		return string(check.Must(io.ReadAll(response.Body))(t))
	})
}
