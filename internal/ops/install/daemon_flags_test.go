package install

import (
	"strings"
	"testing"
)

func TestInstallFindsTheConfigThatAServiceNames(t *testing.T) {
	const units, templates = "/etc/systemd/system/", "/agent/etc/containerd/config-v3.toml.tmpl"
	for want, c := range map[string]struct {
		engine string
		files  map[string]string
	}{
		"/b.toml": {"containerd", map[string]string{
			"/lib/systemd/system/containerd.service": "ExecStart=/bin/containerd -c /a.toml",
			units + "containerd.service.d/1.conf": "ExecStart=\n" +
				"ExecStart=/bin/containerd --config=/b.toml\n# ExecStart=no",
		}},
		"/d.json": {"docker", map[string]string{
			units + "docker.service": `ExecStart=/bin/dockerd --config-file "/d.json"`,
		}},
		"/flag" + templates: {"k3s", map[string]string{
			units + "k3s-agent.service":    "ExecStart=/bin/k3s \\\n    agent \\\n\t'--data-dir' \\\n\t'/flag' \\\n\n",
			"/etc/rancher/k3s/config.yaml": "data-dir: /yaml",
		}},
		"/env" + templates: {"k3s", map[string]string{units + "k3s.service.env": "K3S_DATA_DIR='/env'\n"}},
		"/yaml" + templates: {"rke2", map[string]string{
			"/etc/rancher/rke2/config.yaml": "data-dir: /yaml\n#data-dir: /no",
		}},
	} {
		roundTrip(t, c.engine, c.files)
		o := machine(t, c.engine, c.files)
		do(t, Install, o)
		if !strings.Contains(filesOf(o)[want], "PROGRAM") {
			t.Errorf("%s: got %q", want, filesOf(o))
		}
	}
}

func TestUninstallKeepsTheDefaultOfAStoppedDocker(t *testing.T) {
	o := machine(t, "docker", map[string]string{
		"/etc/systemd/system/docker.service": "ExecStart=/bin/dockerd --default-runtime hardened",
	})
	do(t, Install, o)
	if _, err := Uninstall(o); err == nil || !strings.Contains(err.Error(), "--default-runtime") {
		t.Errorf("got %v", err)
	}
}
