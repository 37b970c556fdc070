//go:build lane

package registration

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/ops/doctor"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	configDir = "/etc/containerd"
	config    = configDir + "/config.toml"
	nvidia    = configDir + "/conf.d/99-nvidia.toml"

	importing = "version = 2\nimports = ['/etc/containerd/conf.d/*.toml']\n"
	gpus      = "version = 2\n[CRI2.runtimes.nvidia]\nruntime_type = 'io.containerd.runc.v2'\n"
)

var abbreviations = strings.NewReplacer(
	"CRI1", "plugins.cri.containerd", "CRI2", `plugins."io.containerd.grpc.v1.cri".containerd`,
	"CRI3", `plugins."io.containerd.cri.v1.runtime".containerd`,
)

func runc(plugin, systemd string) string {
	return "[" + plugin + ".runtimes.runc]\nruntime_type = 'io.containerd.runc.v2'\noptions.SystemdCgroup = " + systemd + "\n"
}

// node puts a containerd on PATH, and gives it files.
func node(t *testing.T, containerd string, files map[string]string) {
	t.Helper()
	bin := t.TempDir()
	link(t, containerd, bin+"/containerd")
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	emptyAfterwards(t, configDir)
	for name, content := range files {
		write(t, filepath.Join(configDir, name), abbreviations.Replace(content))
	}
}

func eachContainerd(t *testing.T, test func(t *testing.T, name, containerd string)) {
	t.Helper()
	for name, containerd := range containerds {
		t.Run(name, func(t *testing.T) { test(t, name, containerd) })
	}
}

func TestContainerdLoadsWhatInstallWrites(t *testing.T) {
	type files = map[string]string
	for name, c := range map[string]struct {
		only  string
		files files
	}{
		"a drop-in for GPUs": {"", files{
			"config.toml": importing + runc("CRI2", "false"), "conf.d/99-nvidia.toml": gpus + runc("CRI2", "true"),
		}},
		"a drop-in that turns systemd off": {"", files{
			"config.toml": importing + runc("CRI2", "true"), "conf.d/a.toml": runc("CRI2", "false"),
		}},
		"a drop-in with no runtime": {"", files{
			"config.toml": importing + runc("CRI2", "true"), "conf.d/a.toml": "[CRI2]\nsnapshotter = 'native'\n",
		}},
		"imports of imports, and of any name": {"", files{
			"config.toml": "version = 2\nimports = ['a.toml', 'd/*']\n", "a.toml": "imports = ['config.toml', 'z.toml']\n",
			"d/b": gpus + runc("CRI2", "false"), "z.toml": runc("CRI2", "true"),
		}},
		"a backup that would be imported": {"", files{
			"config.toml": "version = 2\nimports = ['d/*']\n", "d/b": gpus + runc("CRI2", "true"),
		}},
		"a folder that is not imported": {"", files{
			"config.toml": "version = 2\n", "conf.d/99-nvidia.toml": gpus + runc("CRI2", "true"),
		}},
		"version 1": {"1.7", files{"config.toml": runc("CRI1", "true")}},
		"version 4, and a drop-in of version 2": {"2", files{
			"config.toml":   "version = 4\nimports = ['conf.d/*.toml']\n" + runc("CRI3", "false"),
			"conf.d/a.toml": gpus + runc("CRI2", "true"),
		}},
		"version 2, and a drop-in of version 3": {"2", files{
			"config.toml": importing + runc("CRI2", "false"), "conf.d/a.toml": "version = 3\n" + runc("CRI3", "true"),
		}},
	} {
		for version, containerd := range containerds {
			if c.only != "" && c.only != version {
				continue
			}
			t.Run(name+"/"+version, func(t *testing.T) {
				node(t, containerd, c.files)
				original, before := snapshot(t, configDir), dump(t, containerd, config)
				check.OK(t, hardened("install", "containerd", "--shim=false"))
				expectHandler(t, before, dump(t, containerd, config))
				check.Prints(t, hardened("install", "containerd"), "Nothing to change.")
				check.OK(t, hardened("uninstall"))
				check.Equal(t, "the files", snapshot(t, configDir), original)
			})
		}
	}
}

func TestUninstallLeavesNoDefaultThatDoesNotExist(t *testing.T) {
	eachContainerd(t, func(t *testing.T, _, containerd string) {
		node(t, containerd, map[string]string{"config.toml": importing})
		check.OK(t, hardened("install", "containerd"))
		write(t, nvidia, abbreviations.Replace("[CRI2]\ndefault_runtime_name = 'hardened'\n"))
		check.OK(t, hardened("install", "containerd"))
		registered := snapshot(t, configDir)
		check.Fails(t, hardened("uninstall"), `"hardened" is the default_runtime_name`)
		check.Equal(t, "the files", snapshot(t, configDir), registered)
		check.Equal(t, "its type", dump(t, containerd, config).Runtimes["hardened"].Type, "io.containerd.hardened.v1")
	})
}

// NVIDIA's toolkit fills its drop-in from `containerd config dump`, and so copies our handlers without their marks.
func TestHandlersThatAToolHasCopiedAreStillOurs(t *testing.T) {
	eachContainerd(t, func(t *testing.T, _, containerd string) {
		node(t, containerd, map[string]string{"config.toml": importing + gpus[len("version = 2\n"):]})
		check.NodeConfig(t, "selectable = ['judge']")
		check.OK(t, hardened("install", "containerd"))
		write(t, nvidia, check.OK(t, rig.Run(containerd, "config", "dump")))
		check.Prints(t, hardened("install", "containerd"), "Nothing to change.")

		check.NodeConfig(t, "selectable = ['debug']")
		check.OK(t, hardened("install", "containerd"))
		runtimes := dump(t, containerd, config).Runtimes
		check.Equal(t, "the new handler", runtimes["hardened-debug"].Type, "io.containerd.hardened-debug.v1")
		check.Equal(t, "the old handler", runtimes["hardened-judge"].Type, "")

		write(t, nvidia, check.OK(t, rig.Run(containerd, "config", "dump")))
		check.OK(t, hardened("uninstall"))
		runtimes = dump(t, containerd, config).Runtimes
		check.Equal(t, "ours", runtimes["hardened"].Type+runtimes["hardened-debug"].Type, "")
		check.Equal(t, "theirs", runtimes["nvidia"].Type, "io.containerd.runc.v2")
	})
}

func TestDoctorSeesADropInThatHidesTheHandlers(t *testing.T) {
	node(t, containerds["1.7"], map[string]string{"config.toml": importing})
	check.OK(t, hardened("install", "containerd"))
	write(t, nvidia, abbreviations.Replace(gpus+runc("CRI2", "true")))
	check.Equal(t, "the handler", dump(t, containerds["1.7"], config).Runtimes["hardened"].Type, "")
	check.Equal(t, "the remedy", finding(t, "containerd").Remedy, "run: hardened install containerd")
	check.OK(t, hardened("install", "containerd"))
	check.Equal(t, "the finding", finding(t, "containerd").Status, doctor.OK)
}

func TestThePlainRuntimeIsChosenWhereTheShimIsNotAskedForFeatures(t *testing.T) {
	for version, isPlain := range map[string]bool{
		"1.7.27": false, "v2.0.0": true, "v2.1.5-k3s1": true, "v2.2.6": true, "v2.2.7": false, "v2.2.10": false,
		"v2.3.0-beta.1": true, "v2.3.3": true, "v2.3.4": false, "2.4.2+unknown": false,
	} {
		t.Run(version, func(t *testing.T) {
			fake := t.TempDir() + "/containerd"
			script := "#!/bin/sh\necho containerd github.com/containerd/containerd/v2 " + version + " 1a2b\n"
			check.NoError(t, os.WriteFile(fake, []byte(script), 0o755))
			node(t, fake, nil)
			output := check.OK(t, hardened("install", "containerd"))
			check.Equal(t, "is plain", strings.Contains(snapshot(t, configDir), "BinaryName"), isPlain)
			check.Equal(t, "says why", strings.Contains(output, "hostUsers: false"), isPlain)
		})
	}
}
