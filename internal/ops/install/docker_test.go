package install

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const daemonJSON = "/etc/docker/daemon.json"

// machine returns options for a root that has the given files.
func machine(t *testing.T, engine string, files map[string]string) Options {
	t.Helper()
	program := filepath.Join(t.TempDir(), "hardened")
	o := Options{Engine: engine, root: t.TempDir(), Program: program, Profiles: []string{"debug"}}
	o.EngineVersion = "2.4.2" // and not that of this machine
	put(t, o.Program+"d", "")
	for path, content := range files {
		put(t, o.root+path, content)
	}
	return o
}

func put(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func filesOf(o Options) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(o.root, func(path string, _ fs.DirEntry, _ error) error {
		if content, err := os.ReadFile(path); err == nil {
			files[strings.TrimPrefix(path, o.root)] = strings.ReplaceAll(string(content), o.Program, "PROGRAM")
		}
		return nil
	})
	return files
}

func do(t *testing.T, act func(Options) (Outcome, error), o Options) Outcome {
	t.Helper()
	outcome, err := act(o)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func TestInstallKeepsTheRestOfDaemonJSON(t *testing.T) {
	o := machine(t, "docker", map[string]string{daemonJSON: `{"z": 12345678901234567890,
		"runtimes": {"crun": {"path": "c"},
		"hardened-old": {"path": "/old/hardened", "runtimeArgs": ["--profile", "old"]}}, "a": "<\u00e9>"}`})
	do(t, Install, o)
	want := `{"z":12345678901234567890,"runtimes":{"crun":{"path":"c"},"hardened":{"path":"PROGRAM"},` +
		`"hardened-debug":{"path":"PROGRAM","runtimeArgs":["--profile","debug"]}},"a":"<\u00e9>"}`
	if got := filesOf(o)[daemonJSON]; !sameButForSpace([]byte(got), []byte(want)) {
		t.Errorf("got %s", got)
	}
	if info, _ := os.Stat(o.root + daemonJSON); info.Mode() != 0o600 {
		t.Errorf("the mode became %v", info.Mode())
	}
}

// roundTrip checks that a dry run changes nothing, that install can be repeated, and that uninstall undoes it.
func roundTrip(t *testing.T, engine string, before map[string]string) {
	t.Helper()
	o := machine(t, engine, before)
	dry := o
	dry.DryRun = true
	if len(do(t, Install, dry).Edits) == 0 || !maps.Equal(filesOf(o), before) {
		t.Errorf("a dry run left %v", filesOf(o))
	}
	do(t, Install, o)
	installed := filesOf(o)
	if again := do(t, Install, o); len(again.Edits) > 0 || installed["/etc/hardened/config.toml"] == "" {
		t.Errorf("after %v, a second install made %+v", installed, again.Edits)
	}
	o.Profiles = nil
	do(t, Install, o)
	do(t, Uninstall, o)
	if !maps.Equal(filesOf(o), before) {
		t.Errorf("%q became %q", before, filesOf(o))
	}
}

func TestUninstallUndoesInstall(t *testing.T) {
	roundTrip(t, "docker", nil)
	for _, content := range []string{
		"", "{}", "\ufeff{\r\n\t\"debug\": true\r\n}\r\n", `{"runtimes":{}}`, `{"runtimes": null}`,
		`{"runtimes": {"crun": {"path": "c"} } }`,
	} {
		roundTrip(t, "docker", map[string]string{daemonJSON: content, "/etc/hardened/config.toml": "# mine"})
	}
}

func TestUninstallKeepsLaterChanges(t *testing.T) {
	o := machine(t, "docker", map[string]string{daemonJSON: `{"a": 1}`})
	do(t, Install, o)
	change := strings.NewReplacer(`"a": 1`, `"a": 2`, "PROGRAM", o.Program)
	put(t, o.root+daemonJSON, change.Replace(filesOf(o)[daemonJSON]))
	do(t, Uninstall, o)
	if got := filesOf(o)[daemonJSON]; !sameButForSpace([]byte(got), []byte(`{"a":2}`)) {
		t.Errorf("got %s", got)
	}
}

func TestAConfigThatCannotBeEditedIsLeftAlone(t *testing.T) {
	for content, want := range map[string]string{
		`{"a": `: "not valid JSON", `[]`: "not a plain JSON object", `{"runtimes": 1}`: "not an object",
		`{"default-runtime": "hardened-gone"}`: "default-runtime",
		"\n{\n\"a\": 1,\n}":                    "line 3: not valid JSON: Docker allows no comma",
		"{\n// a\n}":                           "line 2: not valid JSON: Docker allows no comments",
		"{\n\"a\": 1\n\"b\": 2}":               "line 3: not valid JSON",
		`{"runtimes": {"hardened-debug": {"path": "/bin/runsc"}}}`: "rename or remove it",
	} {
		before := map[string]string{daemonJSON: content}
		o := machine(t, "docker", before)
		if _, err := Install(o); err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(filesOf(o), before) {
			t.Errorf("%s: got %v, and %v", content, err, filesOf(o))
		}
	}
}
