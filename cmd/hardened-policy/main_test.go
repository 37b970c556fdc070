package main

import (
	"encoding/json"
	"hardened/internal/testutil/modeltest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// expect runs a command line whose words are split at spaces, and looks for each part in what it prints.
func expect(t *testing.T, code int, line string, parts ...string) {
	t.Helper()
	var output strings.Builder
	if got := run(strings.Fields("hardened-policy "+line), &output, &output); got != code {
		t.Errorf("%s: exit code %d, want %d:\n%s", line, got, code, &output)
	}
	for _, part := range parts {
		if !strings.Contains(output.String(), part) {
			t.Errorf("%s: no %q in:\n%s", line, part, &output)
		}
	}
	if strings.Contains(line, "--json") && !json.Valid([]byte(output.String())) ||
		strings.Contains(output.String(), "\x1b") {
		t.Errorf("%s printed %q", line, &output)
	}
}

// checkout changes to a folder that anyone can write to, with files given as name, content, name, content.
func checkout(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	err := os.Chmod(".", 0o777)
	for i := 0; err == nil && i < len(files); i += 2 {
		_ = os.Mkdir(filepath.Dir(files[i]), 0o755)
		err = os.WriteFile(files[i], []byte(files[i+1]), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestExamplesHaveNoWarningAndPassTheirCases(t *testing.T) {
	for _, name := range []string{"web", "ci", "coding-agent", "judge"} {
		dir := "../../examples/" + name
		expect(t, 0, "check --strict "+dir+"/profile.toml", "valid, with 0 warnings")
		expect(t, 0, "test "+dir+"/cases.toml --config "+dir+"/profile.toml", " passed, 0 failed")
	}
}

func TestCompletingListsCommandsAndRunsNone(t *testing.T) {
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = os.Args[:1] // the parser looks there for a flag to complete
	expect(t, 0, "--generate-bash-completion", "check", "explain", "test", "compile")
	expect(t, 0, "compile --generate-bash-completion") // it would fail, for lack of a description
}

func TestCheck(t *testing.T) {
	checkout(
		t,
		"config.toml",
		"",
		"conf.d/a.toml",
		"\nprofiles.default.network.allow = ['*.com']",
		"bad/config.toml",
		"\"\\u001b\" = 1",
	)
	expect(t, 0, "check config.toml", "conf.d/a.toml:2: wide: ", "config.toml and 1 drop-in: valid, with 1 warning\n")
	expect(
		t,
		1,
		"--config config.toml check --strict --json",
		`"valid": true`,
		`"kind": "wide"`,
		`"place": "conf.d/a.toml:2"`,
	)
	expect(t, 1, "check bad/config.toml", `bad/config.toml:1: \x1b: unknown key`)
	expect(t, 1, "check bad/config.toml --json", `"valid": false`, `"error": "bad/config.toml:1: `)
	expect(t, 1, "check missing.toml", "the config file is missing")
	expect(t, 1, "check a b", "usage: hardened policy check")
	expect(t, 1, "chekc", "unknown command")
}

func TestExplain(t *testing.T) {
	checkout(t, "config.toml", "default_profile = 'judge'", "judge/file", "",
		"pod", `{kind: Pod, metadata: {name: "\e[2J"}, spec: {containers: [{tty: true}]}}`)
	for _, subject := range []string{"", "judge", "--profile JUDGE"} {
		expect(
			t,
			0,
			"--config config.toml explain "+subject,
			"[profiles.judge]\n",
			`limits.cpu_time = "2s"`,
			"# judge, built in",
		)
	}
	expect(t, 0, "--config config.toml explain agent --json", `"name": "agent"`, `"key": "limits.wall_time"`)
	expect(t, 1, "--config config.toml explain jugde", `there is no profile "jugde"`)
	expect(t, 1, "--config config.toml explain ./judge", "config.json not found")
	expect(t, 1, "--config config.toml explain pod", `Pod default/\x1b[2J`, "refused a terminal")
	expect(
		t,
		1,
		"--config config.toml explain pod --json --profile debug",
		`"containers": [`,
		`"why": "it is not selectable"`,
	)
}

func TestTest(t *testing.T) {
	checkout(
		t,
		"config.toml",
		"",
		"cases.toml",
		"\ufeffVERSION = 1\r\n[[Cases]]\r\nProfile = 'Judge'\r\nAllow.Write = ['/tmp/a', '/a/b']\r\n",
	)
	expect(
		t,
		1,
		"--config config.toml test cases.toml",
		`cases.toml: judge: allow.write "/a/b": it is denied: `,
		"1 passed, 1 failed",
	)
	expect(
		t,
		1,
		"--config config.toml test cases.toml cases.toml --json",
		`"failed": 2`,
		`"file": "cases.toml"`,
		`"got": "deny"`,
	)
	expect(t, 1, "--config config.toml test", "usage: ")
}

func TestCompileSavesADraftThatChecksAndTests(t *testing.T) {
	checkout(
		t,
		"config.toml",
		"",
		"intent.md",
		"It talks to db:5432.",
		"own.toml",
		"version = 1\n[[cases]]\nprofile = 'shop'\ndeny.connect = ['db:22']",
	)
	server := modeltest.New(t, modeltest.Answer(map[string]any{
		"profile": "[profiles.shop.network]\nallow = ['db:5432']",
		"cases":   []map[string]string{{"want": "allow", "kind": "connect", "tool": "", "subject": "db:5432"}},
	}))
	t.Setenv(keyVariable, modeltest.Key)
	compile := "--config config.toml compile intent.md --cases own.toml --model m --url " + server.Endpoint.URL
	expect(t, 1, "compile intent.md", "there is no default")
	expect(t, 1, compile+" --output conf.d", "installs nothing")
	if len(server.Requests()) > 0 {
		t.Error("the model was asked in vain")
	}
	expect(t, 0, compile+" --json", `"name": "shop"`, `"repairs": 0`)
	expect(t, 0, compile+" --output draft", "allow = ['db:5432']\n", "Nothing is installed")
	expect(t, 0, "test draft/cases.toml --config draft/profile.toml", "2 passed, 0 failed")
	expect(t, 1, compile+" --output draft", "draft/profile.toml exists")
	if entries, _ := os.ReadDir("."); len(entries) != 4 {
		t.Errorf("the folder has %v", entries)
	}
}

func TestAModelsTextStaysText(t *testing.T) {
	checkout(t, "config.toml", "", "intent.md", "Anything.")
	t.Setenv(keyVariable, modeltest.Key)
	for _, reply := range []modeltest.Reply{
		modeltest.Refusal("\x1b[2J"),
		modeltest.Answer(map[string]any{"profile": `profiles.intent.limits."\u001b[2J" = 1`, "cases": []any{}}),
	} {
		expect(
			t,
			1,
			"--config config.toml compile intent.md --model m --url "+modeltest.New(t, reply).Endpoint.URL,
			`\x1b[2`,
		)
	}
}
