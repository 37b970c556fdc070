package install

import (
	"maps"
	"os/exec"
	"strings"
	"testing"
)

const containerdTOML = "/etc/containerd/config.toml"

var containerdConfigs = map[string]string{
	"io.containerd.grpc.v1.cri": `version = 2 # a comment
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
SystemdCgroup = true`,
	"io.containerd.cri.v1.runtime": "version = 3\r\n[plugins.'io.containerd.cri.v1.runtime'.containerd]\r\n" +
		"default_runtime_name = 'crun'\r\n" +
		"runtimes.crun.options.SystemdCgroup = true\r\n",
}

func TestInstallUnderstandsBothVersionsOfContainerdsConfig(t *testing.T) {
	roundTrip(t, "containerd", nil)
	for plugin, content := range containerdConfigs {
		roundTrip(t, "containerd", map[string]string{containerdTOML: content})
		o := machine(t, "containerd", map[string]string{containerdTOML: content})
		do(t, Install, o)
		after := filesOf(o)[containerdTOML]
		file, _ := parseContainerdFile([]byte(after))
		cri, err := decodeCRI(file.cri(plugin))
		if err != nil || !strings.HasPrefix(after, content) || len(cri.Runtimes) != 3 ||
			!cri.Runtimes["hardened-debug"].Options.SystemdCgroup {
			t.Errorf("%v:\n%s", err, after)
		}
	}
}

func TestWrapperPassesItsFlagsWhateverThePath(t *testing.T) {
	var outcome Outcome
	handlers := []handler{{"hardened-a", "/bin/echo", []string{"--config", "it's $HOME"}}}
	wrapped := outcome.wrap(Options{root: t.TempDir()}, handlers)
	if err := outcome.apply(); err != nil {
		t.Fatal(err)
	}
	output, err := exec.Command(wrapped[0].program, "a  b").Output()
	if err != nil || string(output) != "--config it's $HOME a  b\n" {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestAContainerdConfigThatCannotBeEditedIsLeftAlone(t *testing.T) {
	const cri = "version = 3\n[plugins.'io.containerd.cri.v1.runtime'.containerd]\n"
	for content, want := range map[string]string{
		"version = 3\n[": "line 2", "root = '/x'": "config migrate", `disabled_plugins = ["cri"]`: "install docker",
		cri + "runtimes = { runc = {} }": "inline table", cri + "runtimes.hardened = {}": "remove it first",
		cri + "default_runtime_name = 'hardened-gone'": "default_runtime_name",
	} {
		before := map[string]string{containerdTOML: content}
		o := machine(t, "containerd", before)
		if _, err := Install(o); err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(filesOf(o), before) {
			t.Errorf("%s: got %v, and %v", content, err, filesOf(o))
		}
	}
}
