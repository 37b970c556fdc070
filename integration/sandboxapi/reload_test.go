package sandboxapi

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"hardened/internal/node/configfiles"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

// dropIn writes a drop-in of the node's config, which lasts until the test ends.
func dropIn(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(configfiles.DropInFolder(layout.ConfigFile), name+".toml")
	check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	t.Cleanup(func() { _ = os.Remove(path) })
	return path
}

func TestEachChangeOfADropInAppliesToTheNextRequest(t *testing.T) {
	const child = "[sandbox]\nprofiles = [\"child\"]\n[profiles.child]\nextends = \"judge\"\n"
	openFiles := func() answer {
		return call(t, alice, "POST /v1/runs", `{"profile": "child", "command": ["sh", "-c", "ulimit -n"]}`)
	}
	awaitWarm := func() {
		check.Eventually(t, `"warm":1`, func() string { return call(t, alice, "GET /v1/service", "").body })
	}
	dropIn(t, "child", child)
	openFiles().expect(t, http.StatusOK, `"stdout":"64\n"`)

	for _, limit := range []string{"40", "36"} {
		awaitWarm()
		dropIn(t, "parent", "[profiles.judge.limits]\nopen_files = "+limit)
		openFiles().expect(t, http.StatusOK, `"stdout":"`+limit+`\n"`)
	}

	awaitWarm()
	parent := dropIn(t, "parent", "[profiles.judge.limits\n")
	openFiles().expect(t, http.StatusInternalServerError, "parent.toml")

	dropIn(t, "parent", "[profiles.judge.limits]\nopen_files = 36")
	check.NoError(t, os.Chmod(parent, 0o666))
	openFiles().expect(t, http.StatusInternalServerError, "cannot be trusted")

	check.NoError(t, os.Remove(parent))
	openFiles().expect(t, http.StatusOK, `"stdout":"64\n"`)

	dropIn(t, "language", "[sandbox.languages.text]\nextensions = [\".txt\"]\nsource = \"main.txt\"\n"+
		"run = [\"cat\", \"{source}\"]\nprofile = \"child\"")
	call(t, alice, "POST /v1/runs", `{"language": "text", "source": "hi"}`).expect(t, http.StatusOK, `"stdout":"hi"`)
}

func TestAQueuedRunGetsTheConfigOfItsTurn(t *testing.T) {
	dropIn(t, "queue", "[sandbox]\nqueue = 1")
	leave := takeEverySlot(t)
	queued := fillQueue(t.Context(), t, plain, 1, plain.request(t, alice, "", object{"command": shell("ulimit -n").Command}))
	dropIn(t, "tighter", "[profiles.judge.limits]\nopen_files = 40")
	leave()
	check.Equal(t, "the limit", (<-queued).Stdout, "40\n")
}

func TestAChangedTokenAppliesToTheNextRequest(t *testing.T) {
	file := check.Must(filepath.Glob(filepath.Join(os.TempDir(), "tokens*", alice)))(t)[0]
	write := func(token string) { check.NoError(t, os.WriteFile(file, []byte(token), 0o600)) }
	expect := func(token string, status int) {
		t.Helper()
		call(t, "", "GET /v1/runs", "", "Authorization", "Bearer "+token).expect(t, status)
	}
	const next = "0123456789abcdef"
	old := service.Tokens[alice]
	defer write(old)

	write(next)
	expect(old, http.StatusUnauthorized)
	expect(next, http.StatusOK)

	check.NoError(t, os.Chmod(file, 0o644))
	expect(next, http.StatusUnauthorized)
	check.NoError(t, os.Remove(file))
	expect(next, http.StatusUnauthorized)
	write("")
	expect("", http.StatusUnauthorized)
	expect(service.Tokens[bob], http.StatusOK)

	write(old)
	expect(old, http.StatusOK)
}

func TestAChangedToolchainAppliesToTheNextRequest(t *testing.T) {
	system := t.TempDir()
	path := dropIn(t, "toolchain", "[sandbox]\ntoolchain = \""+system+"\"")
	check.Contains(t, plain.do(t, alice, "", doNothing).problem, "is no root filesystem")

	check.NoError(t, os.MkdirAll(system+"/usr/bin", 0o755))
	check.OK(t, rig.Run("cp", rig.Probe, system+"/usr/bin/only-here"))
	onlyHere := object{"command": []string{"only-here"}}
	check.Contains(t, string(plain.do(t, alice, "", onlyHere).Verdict), "exited")
	check.Contains(t, plain.do(t, alice, "", doNothing).Stderr, "cannot run")

	check.NoError(t, os.Remove(path))
	check.Contains(t, plain.do(t, alice, "", onlyHere).Stderr, "cannot run")
	plain.do(t, alice, "", doNothing).isAccepted(t)
}
