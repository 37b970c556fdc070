//go:build lane

// Package browser runs the Playwright tests of sandbox/web in Chromium, against a real service and a real dockerd.
package browser

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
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

func TestDashboard(t *testing.T) {
	if os.Getenv("HARDENED_TEST_SCREENSHOT") == "" {
		// On a busy machine, an endless loop could run out of wall time before it has had its CPU time.
		check.NodeConfig(t, "[profiles.judge.limits]\nwall_time = \"50s\"")
	}
	defer check.Must(rig.StartDocker())(t).Stop()
	check.NoError(t, rig.ImportImage(fixture.Root, rig.Image))
	service := check.Must(served.Start([]string{"sam"}))(t)
	defer service.Stop()

	playwright := exec.Command("npm", "run", "-s", "test")
	playwright.Dir, playwright.Stdout, playwright.Stderr = filepath.Join(rig.Repository, "sandbox/web"), os.Stdout, os.Stderr
	playwright.Env = append(os.Environ(),
		"CHROMIUM="+check.Must(exec.LookPath("chromium"))(t), "DASHBOARD_URL="+service.URL,
		"OPERATOR_TOKEN="+service.Tokens[served.Operator], "SUBMITTER_TOKEN="+service.Tokens["sam"],
	)
	if err := playwright.Run(); err != nil {
		t.Errorf("playwright: %v\nthe service's log:\n%s", err, service.LogTail())
	}
}
