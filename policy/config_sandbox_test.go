package policy

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSandboxesChooseAmongTheStrictProfilesOrThoseListed(t *testing.T) {
	builtin := parse(t, `selectable = ["agent"]`)
	for name, profile := range builtin.profiles {
		_, err := builtin.ChooseForSandbox(name)
		if isStrict := profile.Require.NoCapabilities && profile.Filesystem.IsRestricted(); isStrict != (err == nil) {
			t.Errorf("%s: %v", name, err)
		}
	}
	listed := parse(t, `sandbox.profiles = ["Agent"]`)
	if profile, err := listed.ChooseForSandbox("AGENT"); err != nil || profile.Name != "agent" {
		t.Errorf("got %v", err)
	}
	if _, err := listed.ChooseForSandbox(
		"judge",
	); !strings.Contains(
		fmt.Sprint(err),
		`set profiles = ["agent", "judge"] under [sandbox]`,
	) {
		t.Errorf("got %v", err)
	}
	if _, err := parse(t, "sandbox.profiles = []").ChooseForSandbox("judge"); err == nil {
		t.Error("an empty list permits a profile")
	}
}

func TestALanguageIsChangedKeyByKey(t *testing.T) {
	want := builtinLanguages()["shell"]
	want.Run, want.Limits.CPUMS = []string{"dash", "{source}"}, 500
	got := parse(
		t,
		"[sandbox.languages.shell]\nrun = ['dash', '{source}']\nlimits.cpu_time = '500ms'",
	).Sandbox().
		Languages
	if !reflect.DeepEqual(got["shell"], want) || len(got) != 7 {
		t.Errorf("got %+v", got)
	}
	if reflect.DeepEqual(parse(t, "").Sandbox().Languages["shell"], want) {
		t.Error("one config has changed the next")
	}
}

func TestNoContainerMayMountTheModelsKey(t *testing.T) {
	config := parse(t, `sandbox.model = { url = "http://127.0.0.1:1/v1", model = "m", key_file = "/srv/key" }`)
	if !slices.Contains(config.SecretFiles(), "/srv/key") {
		t.Errorf("got %q", config.SecretFiles())
	}
}

func TestMistakesUnderSandboxAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`profiles = ["jugde"]`:   `the nearest is "judge"`,
		`warm = -1`:              "from 0 to 4096",
		`concurrency = 0`:        "from 1 to 4096",
		`toolchain = "srv"`:      "not an absolute path",
		`reject = ["evil"]`:      "valid: suspicious",
		`reject = ["malicious"]`: "add [sandbox.model]",
		`model = { url = "localhost:1", model = "m" }`: "needs a model and a url",
		`languages.ruby.run = ["ruby"]`:                "needs source and run",
		`languages.python.compile = ["x"]`:             "needs artefacts",
		`languages.python.source = "../main.py"`:       "without a folder",
		`languages.python.extensions = ["py"]`:         "not an extension",
		`languages.python.extensions = [".c"]`:         "c and python both have",
		`languages.python.profile = "none"`:            "no profile",
		`languages.python.limits.tasks = 99`:           "unknown key",
		`languages.java.name_patterns = ['class \w+']`: "needs a group",
	} {
		if _, err := ParseConfig(
			"config.toml",
			[]byte("[sandbox]\n"+text),
			testNode,
		); !strings.Contains(
			fmt.Sprint(err),
			want,
		) {
			t.Errorf("%s: want %q, got %v", text, want, err)
		}
	}
}

func TestACallerCanOnlyTighten(t *testing.T) {
	config := parse(t, "")
	judge, white := config.profiles["judge"], config.profiles["white"]
	language := Allowance{Memory: 512 << 20, CPUMS: 1000}
	if got, err := language.Tighten(
		Allowance{Memory: 300 << 20, WallMS: 5},
		judge,
	); err != nil ||
		got != (Allowance{300 << 20, 1000, 5}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := (Allowance{}).Tighten(Allowance{CPUMS: 1 << 40}, white); err != nil {
		t.Errorf("any budget is tighter than none, but got %v", err)
	}
	for _, looser := range []Allowance{{Memory: 513 << 20}, {CPUMS: 1001}, {WallMS: 10_001}} {
		if _, err := language.Tighten(looser, judge); !errors.As(err, new(*Refusal)) {
			t.Errorf("%+v: got %v", looser, err)
		}
	}

	tight, err := white.WithModes(NetworkBlocked, FilesystemReadOnly)
	if err != nil || tight.Network.Mode != NetworkBlocked || white.Network.Mode != NetworkLocalhostOnly {
		t.Fatalf("got %+v, %v", tight, err)
	}
	for _, network := range []NetworkMode{NetworkAllowlist, NetworkLocalhostOnly, "open"} {
		if _, err := tight.WithModes(network, ""); err == nil {
			t.Errorf("%s passes for tighter", network)
		}
	}
	for _, files := range []FilesystemMode{FilesystemWritable, FilesystemTempOnly, FilesystemBlocked, "open"} {
		if _, err := tight.WithModes("", files); err == nil {
			t.Errorf("%s passes for tighter", files)
		}
	}
}
