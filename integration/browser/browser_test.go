//go:build lane

// Package browser runs the Playwright tests of sandbox/web in Chromium, against a real service and a real dockerd.
// Words after go test's -args go to Playwright, and can choose among the tests.
package browser

import (
	"flag"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp("web")
	os.Exit(m.Run())
}

// config has the profiles that held.spec.ts uses.
const config = `
selectable = ["asking", "hasty", "watching"]
sandbox.profiles = ["adversarial", "black", "compile", "gray", "judge", "red", "white", "mocked"]
# On a busy machine, an endless loop could run out of wall time before it has had its CPU time.
profiles.judge.limits.wall_time = "50s"
profiles.asking.network = { unlisted = "ask", ask_time = "2m" }
profiles.hasty.network = { unlisted = "ask", ask_time = "8s" }
profiles.watching.network.unlisted = "record"

[profiles.mocked]
extends = "white"
network = { mode = "allowlist", mocks = { "echo.example:7" = "` + rig.Server4 + `:7" } }
limits.upload = "1m"
`

// restarter lets Playwright kill the service, and start it again.
func restarter(service *served.Service) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /kill", func(http.ResponseWriter, *http.Request) { service.Kill() })
	mux.HandleFunc("POST /start", func(w http.ResponseWriter, _ *http.Request) {
		if err := service.StartAgain(); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return mux
}

func TestDashboard(t *testing.T) {
	if os.Getenv("HARDENED_TEST_SCREENSHOT") == "" {
		check.NodeConfig(t, config)
	}
	defer check.Must(rig.StartDocker())(t).Stop()
	check.NoError(t, rig.ImportImage(fixture.Root, rig.Image))
	service := check.Must(served.Start([]string{"sam"}, "--e2b"))(t)
	defer func() { service.Stop() }()
	restart := httptest.NewServer(restarter(service))
	defer restart.Close()

	playwright := exec.Command("npm", append([]string{"run", "-s", "test", "--"}, flag.Args()...)...)
	playwright.Dir, playwright.Stdout, playwright.Stderr = filepath.Join(rig.Repository, "sandbox/web"), os.Stdout, os.Stderr
	playwright.Env = append(os.Environ(),
		"CHROMIUM="+check.Must(exec.LookPath("chromium"))(t), "DASHBOARD_URL="+service.URL,
		"OPERATOR_TOKEN="+service.Tokens[served.Operator], "SUBMITTER_TOKEN="+service.Tokens["sam"],
		"RESTART_URL="+restart.URL,
	)
	if err := playwright.Run(); err != nil {
		t.Errorf("playwright: %v\nthe service's log:\n%s", err, service.LogTail())
	}
}
