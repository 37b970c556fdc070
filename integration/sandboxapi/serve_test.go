package sandboxapi

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/internal/layout"
	"hardened/sandbox/client"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestServeRefusesWhatWouldBeUnsafe(t *testing.T) {
	dir := t.TempDir()
	file := func(name, content string, mode os.FileMode) string {
		path := filepath.Join(dir, name)
		check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check.NoError(t, os.WriteFile(path, []byte(content), mode))
		return path
	}
	const token = "0123456789abcdef"
	good := file("good", token, 0o600)
	for why, args := range map[string][]string{
		"TCP needs a token":            {"--listen", ":8081"},
		"unix:PATH, HOST:PORT":         {"--listen", "http://localhost:8081"},
		"must begin with /":            {"--listen", "unix:@abstract"},
		"no socket is in the way":      {"--listen", "unix:" + good},
		"another service is listening": {},
		"address already in use":       {"--listen", ":8080", "--operator-token-file", good},
		"is missing":                   {"--operator-token-file", filepath.Join(dir, "none")},
		"is open to others":            {"--operator-token-file", file("open", token, 0o644)},
		"fewer than 16 characters":     {"--submitter-token-file", file("short", "hunter2", 0o600)},
		"has the same token as good":   {"--operator-token-file", good, "--submitter-token-file", file("copy", token, 0o600)},
		"two token files are named":    {"--submitter-token-file", good, "--submitter-token-file", file("other/good", token+"0", 0o600)},
		"is not a plain name":          {"--host", "https://sandbox.example.com"},
		"must be at least 1":           {"--requests-each", "0"},
		"takes no argument":            {":8081"},
	} {
		check.Fails(t, rig.Run(rig.Hardened, append([]string{"sandbox", "serve"}, args...)...), why)
	}
	check.NoError(t, served.Answers(client.DefaultAddress))
}

func TestServeReplacesADeadServiceAndStopsCleanly(t *testing.T) {
	socket := filepath.Join(layout.StateDir, "second.sock")
	start := func() *rig.Daemon {
		serve := exec.Command(rig.Hardened, "sandbox", "serve", "--listen", "unix:"+socket)
		return check.Must(rig.StartDaemon(serve, func() error { return served.Answers("unix:" + socket) }))(t)
	}
	dead := start()
	check.NoError(t, dead.Signal(os.Kill))
	dead.Stop()

	second := start()
	ended := inBackground(t, sleepingRun(t.Context(), check.Must(client.New("unix:"+socket, ""))(t)))
	awaitSleepers(t, "1")
	second.Stop()
	checkRefusal(t, <-ended, http.StatusServiceUnavailable, "stopping")
	awaitSleepers(t, "0")
	check.Fails(t, rig.Run("ls", socket), "No such file")
}
