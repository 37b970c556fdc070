package install

import (
	"maps"
	"strings"
	"testing"
)

const buildKitTOML = "/etc/buildkit/buildkitd.toml"

func forBuilds(t *testing.T, engine, dockerVersion string, files map[string]string) Options {
	t.Helper()
	o := withShim(t, engine, dockerVersion, files)
	o.Shim = new(false)
	o.Builds = "debug"
	return o
}

func TestUninstallUndoesTheCoverOfBuilds(t *testing.T) {
	for _, c := range []struct{ engine, config string }{
		{"docker", ""},
		{BuildKit, ""},
		{BuildKit, "debug = true"},
		{BuildKit, "# mine\n[worker.oci] # this too\n  gc = true\n[worker.containerd]\n  enabled = false\n"},
		{BuildKit, "[worker.oci]\r\n"},
		{BuildKit, "[[worker.oci.gcpolicy]]\n  all = true\n"},
	} {
		before := map[string]string{}
		if c.config != "" {
			before[buildKitTOML] = c.config
		}
		o := forBuilds(t, c.engine, "25.0.0", before)
		coverage := map[string]func(Options) Coverage{"docker": DockersBuilds, BuildKit: BuildKitsBuilds}[c.engine]
		if got := coverage(o); got.IsCovered {
			t.Errorf("%+v: at first %+v", c, got)
		}
		do(t, Install, o)
		o.Builds = ""
		if again := do(t, Install, o); len(again.Edits) > 0 {
			t.Errorf("%+v: a second install made %+v", c, again.Edits)
		}
		if got := coverage(o); !got.IsCovered || got.Profile != "debug" {
			t.Errorf("%+v: got %+v from %q", c, got, filesOf(o))
		}
		o.Engine = ""
		do(t, Uninstall, o)
		if !maps.Equal(filesOf(o), before) {
			t.Errorf("%q became %q", before, filesOf(o))
		}
	}
}

func TestUninstallingBuildsKeepsTheRest(t *testing.T) {
	o := forBuilds(t, "docker", "26.1.5", nil)
	o.Builds = ""
	do(t, Install, o)
	before := filesOf(o)
	o.Builds = "debug"
	do(t, Install, o)
	o.OnlyBuilds = true
	do(t, Uninstall, o)
	if !maps.Equal(filesOf(o), before) {
		t.Errorf("%q became %q", before, filesOf(o))
	}
}

func TestUninstallHasSystemdReloadBeforeDockerRestarts(t *testing.T) {
	o := forBuilds(t, "docker", "26.1.5", nil)
	do(t, Install, o)
	if next := do(t, Uninstall, o).Next; !strings.Contains(next[0], "daemon-reload") {
		t.Errorf("got %q", next)
	}
}

func TestALaterInstallKeepsTheConfigOfBuilds(t *testing.T) {
	o := forBuilds(t, BuildKit, "", nil)
	o.Config = "/etc/the team's config.toml"
	do(t, Install, o)
	before := filesOf(o)
	o.Config = ""
	o.Builds = ""
	do(t, Install, o)
	const script = wrapperDir + "/buildkit-builds"
	if got := filesOf(o)[script]; got != before[script] || !strings.Contains(got, "--config") {
		t.Errorf("%q became %q", before[script], got)
	}
}

func TestUninstallKeepsWhatWasAddedUnderOurHeading(t *testing.T) {
	o := forBuilds(t, BuildKit, "", nil)
	do(t, Install, o)
	const added = "  networkMode = \"bridge\"\n"
	put(t, o.root+buildKitTOML, filesOf(o)[buildKitTOML]+added)
	do(t, Uninstall, o)
	if got := filesOf(o)[buildKitTOML]; got != "[worker.oci]\n"+added {
		t.Errorf("got %q", got)
	}
}

func TestBuildsThatCannotBeCoveredChangeNothing(t *testing.T) {
	const unit = "/etc/systemd/system/buildkit.service"
	for want, c := range map[string]struct{ engine, path, content string }{
		"needs Docker 25":   {"docker", daemonJSON, "{}"},
		"runs no builds":    {"containerd", daemonJSON, "{}"},
		`is "crun" already`: {BuildKit, buildKitTOML, "[worker.oci]\nbinary = 'crun'"},
		"cannot be edited":  {BuildKit, buildKitTOML, "worker = { oci = { gc = true } }"},
		"not valid":         {BuildKit, buildKitTOML, "[worker"},
		"outranks it":       {BuildKit, unit, "ExecStart=/bin/buildkitd --oci-worker-binary=runc"},
	} {
		before := map[string]string{c.path: c.content}
		o := forBuilds(t, c.engine, "24.0.9", before)
		if _, err := Install(o); err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(filesOf(o), before) {
			t.Errorf("want %q, got %v and %q", want, err, filesOf(o))
		}
	}
}

func TestInstallWarnsOfABuildKitThatWouldNotWork(t *testing.T) {
	for _, c := range []struct {
		files map[string]string
		want  string
	}{
		{nil, "the host's network"},
		{map[string]string{buildKitTOML: "[worker.oci]\nnetworkMode = 'host'"}, "the host's network"},
		{map[string]string{buildKitTOML: "[worker.oci]\nnetworkMode = 'bridge'"}, ""},
		{map[string]string{"/etc/buildkit/cni.json": "{}"}, ""},
		{map[string]string{buildKitTOML: "[worker.oci]\nenabled = false"}, "its containerd worker"},
	} {
		got := ""
		for _, warning := range do(t, Install, forBuilds(t, BuildKit, "", c.files)).Warnings {
			got += warning.Problem
		}
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%q: got %q, want %q", c.files, got, c.want)
		}
	}
}

func TestUninstallFromAnotherConfigLeavesTheUsualEnginesBuilds(t *testing.T) {
	engines := map[string]func(Options) Coverage{"docker": DockersBuilds, BuildKit: BuildKitsBuilds}
	for engine, coverage := range engines {
		usual := forBuilds(t, engine, "26.1.5", nil)
		do(t, Install, usual)
		other := usual
		other.EngineConfig = usual.root + "/etc/other"
		do(t, Install, other)
		do(t, Uninstall, other)
		if got := coverage(usual); !got.IsCovered || filesOf(usual)["/etc/other"] != "" {
			t.Errorf("%s: got %+v from %q", engine, got, filesOf(usual))
		}
		other.EngineConfig = usual.root + map[string]string{"docker": daemonJSON, BuildKit: buildKitTOML}[engine]
		do(t, Uninstall, other)
		if left := filesOf(usual); len(left) > 0 {
			t.Errorf("%s: naming the usual config left %q", engine, left)
		}
	}
}

func TestAnEditedDropInIsBackedUp(t *testing.T) {
	for _, command := range []func(Options) (Outcome, error){Install, Uninstall} {
		o := forBuilds(t, "docker", "26.1.5", nil)
		do(t, Install, o)
		edited := o.dropIn() + "Environment=MINE=1\n"
		put(t, o.root+buildsDropIn, edited)
		do(t, command, o)
		if files := filesOf(o); files[buildsDropIn+previousSuffix] != edited || files[buildsDropIn] == edited {
			t.Errorf("got %q", files)
		}
	}
}
