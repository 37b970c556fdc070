package install

import (
	"strings"
	"testing"
)

func TestTheOperatorsOwnRuntimesAreKept(t *testing.T) {
	docker := map[string]string{daemonJSON: `{"data-root": "/srv/hardened", "default-runtime": "hardened-gvisor",
		"runtimes": {"hardened-gvisor": {"path": "/bin/runsc", "runtimeArgs": ["--profile", "gvisor"]}}}`}
	roundTrip(t, "docker", docker)
	roundTrip(t, "containerd", map[string]string{
		containerdTOML: "version = 3\n[plugins.'io.containerd.cri.v1.runtime'.containerd]\n" +
			"default_runtime_name = 'hardened-mine'\nruntimes.hardened-mine = {}\n",
		wrapperDir + "/hardened-mine": wrapperStart + " '/bin/hardened' '--debug'" + wrapperEnd,
	})

	o := machine(t, "docker", map[string]string{daemonJSON: `{"runtimes": {"hardened-gvisor": {"path": "/bin/runsc"},
		"hardened-loud": {"path": "/bin/hardened", "runtimeArgs": ["--debug"]}}}`})
	for _, act := range []func(Options) (Outcome, error){Install, Uninstall} {
		do(t, act, o)
		got := filesOf(o)[daemonJSON]
		if !strings.Contains(got, "hardened-gvisor") || !strings.Contains(got, "hardened-loud") {
			t.Errorf("got %s", got)
		}
	}
}

func TestInstallKeepsTheOperatorsFlags(t *testing.T) {
	o := machine(t, "docker", map[string]string{daemonJSON: `{"runtimes": {
		"hardened": {"runtimeArgs": ["--debug", "--config=/a"], "path": "/old/hardened" },
		"hardened-debug": {"path": "hardened", "runtimeArgs": ["--log", "/l"] },
		"hardened-b": {"path": "hardened", "runtimeArgs": ["--config", "/a", "--profile=b"]}}}`})
	for _, step := range []struct{ config, want string }{
		{"", `{"runtimes": {"hardened": {"runtimeArgs": ["--debug", "--config=/a"], "path": "PROGRAM"},
			"hardened-debug": {"path": "PROGRAM", "runtimeArgs": ["--log", "/l", "--profile", "debug"]},
			"hardened-b": {"path": "hardened", "runtimeArgs": ["--config", "/a", "--profile=b"]}}}`},
		{"/c", `{"runtimes": {"hardened": {"runtimeArgs": ["--debug", "--config", "/c"], "path": "PROGRAM"},
			"hardened-debug": {"path": "PROGRAM",
				"runtimeArgs": ["--log", "/l", "--profile", "debug", "--config", "/c"]}}}`},
	} {
		o.Config = step.config
		do(t, Install, o)
		got := filesOf(o)[daemonJSON]
		if !sameButForSpace([]byte(got), []byte(step.want)) || len(do(t, Install, o).Edits) > 0 {
			t.Errorf("--config %q: got %s", step.config, got)
		}
	}
}

func TestEveryEditKeepsWhatItReplaces(t *testing.T) {
	for _, original := range []map[string]string{nil, {daemonJSON: `{"a": 1}`}} {
		o := machine(t, "docker", original)
		do(t, Install, o)
		before := filesOf(o)[daemonJSON]
		o.Profiles = nil
		do(t, Install, o)
		files := filesOf(o)
		if files[daemonJSON+previousSuffix] != before || files[daemonJSON+originalSuffix] != original[daemonJSON] {
			t.Errorf("got %q", files)
		}
	}
}
