package install

import (
	"strings"
	"testing"
)

func TestAShimWithADrawbackStaysOnlyIfItWasAskedFor(t *testing.T) {
	for _, engine := range []string{"containerd", "k3s"} {
		o := withShim(t, engine, "", nil)
		for _, step := range []struct {
			version       string
			asked         *bool
			isShim, warns bool
		}{
			{"2.3.4", nil, true, false},
			{"2.1.5", nil, false, false},
			{"2.1.5", new(true), true, true},
			{"2.1.5", nil, true, true},
		} {
			o.EngineVersion, o.Shim = step.version, step.asked
			outcome := do(t, Install, o)
			s, _ := o.open()
			isWarned := len(outcome.Warnings) > 0 && strings.Contains(outcome.Warnings[0].Problem, "hostUsers")
			config := string(joined(s.files()))
			if strings.Contains(config, "runtime_path") != step.isShim || isWarned != step.warns {
				t.Errorf("%s, %+v: got %v and\n%s", engine, step, outcome.Warnings, config)
			}
		}
	}
}

// Before 2.3, containerd merges the files as they are. Then the runtimes of version 3 hide all those of version 2.
func TestMixedVersionsLoseNoRuntimeBeforeEachFileIsMigrated(t *testing.T) {
	const dropIn = "/etc/containerd/a.toml"
	const older = "version = 2\nplugins.'io.containerd.grpc.v1.cri'.enable_cdi = true\n" +
		"[plugins.'io.containerd.grpc.v1.cri'.containerd.runtimes.nvidia]\n"
	for version, want := range map[string]string{"2.2.7": dropIn, "2.3.4": containerdTOML} {
		files := map[string]string{containerdTOML: "version = 3\nimports = ['a.toml']\n", dropIn: older}
		o := machine(t, "containerd", files)
		o.EngineVersion = version
		do(t, Install, o)
		for _, path := range []string{containerdTOML, dropIn} {
			if strings.Contains(filesOf(o)[path], blockStart) != (path == want) {
				t.Errorf("%s: got %q", version, filesOf(o))
			}
		}
	}
}

func TestAScriptStaysWhileAnotherEngineRunsIt(t *testing.T) {
	o := machine(t, "k3s", nil)
	do(t, Install, o)
	o.Engine = "containerd"
	do(t, Install, o)
	do(t, Uninstall, o)
	if filesOf(o)[wrapperDir+"/hardened-debug"] == "" {
		t.Errorf("got %q", filesOf(o))
	}
}
