package sandboxapi

import (
	"hardened/integration/internal/check"
	"hardened/internal/configfiles"
	"hardened/internal/layout"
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

	for _, limit := range []string{"40", "30"} {
		awaitWarm()
		dropIn(t, "parent", "[profiles.judge.limits]\nopen_files = "+limit)
		openFiles().expect(t, http.StatusOK, `"stdout":"`+limit+`\n"`)
	}

	awaitWarm()
	parent := dropIn(t, "parent", "[profiles.judge.limits\n")
	openFiles().expect(t, http.StatusInternalServerError, "parent.toml")

	dropIn(t, "parent", "[profiles.judge.limits]\nopen_files = 30")
	check.NoError(t, os.Chmod(parent, 0o666))
	openFiles().expect(t, http.StatusInternalServerError, "cannot be trusted")

	check.NoError(t, os.Remove(parent))
	openFiles().expect(t, http.StatusOK, `"stdout":"64\n"`)

	dropIn(t, "language", "[sandbox.languages.text]\nextensions = [\".txt\"]\nsource = \"main.txt\"\n"+
		"run = [\"cat\", \"{source}\"]\nprofile = \"child\"")
	call(t, alice, "POST /v1/runs", `{"language": "text", "source": "hi"}`).expect(t, http.StatusOK, `"stdout":"hi"`)
}
