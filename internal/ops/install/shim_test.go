package install

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

func withShim(t *testing.T, engine, dockerVersion string, files map[string]string) Options {
	t.Helper()
	o, bin := machine(t, engine, files), t.TempDir()
	put(t, o.shim(), "shim")
	script := "#!/bin/sh\necho Docker version " + dockerVersion + ", build x\n"
	if err := os.WriteFile(bin+"/dockerd", []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	return o
}

func TestTheShimIsPreferredWhereTheEngineTakesIt(t *testing.T) {
	for _, c := range []struct {
		engine, docker, config string
		want                   bool
	}{
		{"containerd", "", containerdTOML, true},
		{"docker", "26.1.5+dfsg1", daemonJSON, true},
		{"docker", "20.10.24", daemonJSON, false},
	} {
		o := withShim(t, c.engine, c.docker, nil)
		do(t, Install, o)
		files, link := filesOf(o), wrapperDir+"/"+c.engine+"/containerd-shim-hardened-debug-v1"
		if config := files[c.config]; (files[link] == "shim") != c.want || strings.Contains(config, link) != c.want {
			t.Errorf("%+v: got %q", c, files)
		}
		if edits := do(t, Install, o).Edits; len(edits) > 0 {
			t.Errorf("%+v: a second install edits %v", c, edits)
		}
		do(t, Uninstall, o)
		if len(filesOf(o)) > 0 {
			t.Errorf("%+v: left %q", c, filesOf(o))
		}
	}
}

func TestInstallKeepsItsChoiceUntilToldOtherwise(t *testing.T) {
	for engine, config := range map[string]string{"docker": daemonJSON, "containerd": containerdTOML} {
		o := withShim(t, engine, "27.0", nil)
		for _, step := range []struct {
			asked *bool
			want  bool
		}{{new(false), false}, {nil, false}, {new(true), true}, {nil, true}, {new(false), false}} {
			o.Shim = step.asked
			do(t, Install, o)
			files := filesOf(o)
			if strings.Contains(files[config], "containerd-shim") != step.want ||
				strings.Contains(files[config], "PROGRAM") == step.want {
				t.Errorf("%s, %+v: got %q", engine, step, files)
			}
		}
		if filesOf(o)[wrapperDir+"/"+engine+"/containerd-shim-hardened-debug-v1"] == "" {
			t.Errorf("%s: the link that running containers need is gone", engine)
		}
		do(t, Uninstall, o)
		isWrapper := func(path string) bool { return strings.HasPrefix(path, wrapperDir) }
		if slices.ContainsFunc(slices.Collect(maps.Keys(filesOf(o))), isWrapper) {
			t.Errorf("%s: left %q", engine, filesOf(o))
		}
	}
}

func TestNoFlagIsLostOnTheWayToTheShim(t *testing.T) {
	for _, flags := range []string{`"--profile", "judge"`, `"--config=/a"`} {
		config := `{"runtimes": {"hardened": {"path": "hardened", "runtimeArgs": [` + flags + `]}}}`
		before := map[string]string{daemonJSON: config}
		o := withShim(t, "docker", "26.1", before)
		o.Shim = new(true)
		_, err := Install(o)
		if err == nil || !strings.Contains(err.Error(), "cannot be given") || !maps.Equal(filesOf(o), before) {
			t.Errorf("got %v, and %q", err, filesOf(o))
		}
	}
	o := withShim(t, "containerd", "", nil)
	o.Config = "/mine.toml"
	do(t, Install, o)
	if !strings.Contains(filesOf(o)[wrapperDir+"/hardened"], o.Config) {
		t.Errorf("got %q", filesOf(o))
	}
	o.Shim = new(true)
	if _, err := Install(o); err == nil || !strings.Contains(err.Error(), "leave out --config") {
		t.Errorf("got %v", err)
	}
}
