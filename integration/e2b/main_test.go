//go:build lane

// Package e2b runs scripts that use E2B's own clients against a real service.
package e2b

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp("e2b-clients")
	os.Exit(m.Run())
}

// serve starts a service with a config, for the submitters sam and tess. It stops with the test.
func serve(t *testing.T, config string, flags ...string) *served.Service {
	t.Helper()
	check.NodeConfig(t, config)
	service := check.Must(served.Start([]string{"sam", "tess"}, append(flags, "--e2b")...))(t)
	t.Cleanup(func() { service.Stop() })
	return service
}

// node is a command whose clients call the service as sam. OTHER_KEY is tess's.
func node(service *served.Service, args ...string) *exec.Cmd {
	cmd := exec.Command(rig.Built("node22/bin/node"), args...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "E2B_DOMAIN=e2b.invalid",
		"E2B_API_URL=" + service.URL, "E2B_SANDBOX_URL=" + service.URL,
		"E2B_API_KEY=" + service.Tokens["sam"], "OTHER_KEY=" + service.Tokens["tess"],
	}
	return cmd
}

// runScript runs the tests of one file, with further variables. HARDENED_TEST_NAMES picks some by a pattern.
func runScript(t *testing.T, service *served.Service, script string, env ...string) {
	t.Helper()
	limit := 3*rig.Patience() - 10*time.Second // for the whole file; the rig's own would leave no report
	args := []string{"--test", "--test-reporter=spec", "--test-force-exit"}
	args = append(args, fmt.Sprint("--test-timeout=", limit.Milliseconds()))
	if names := os.Getenv("HARDENED_TEST_NAMES"); names != "" {
		args = append(args, "--test-name-pattern="+names)
	}
	cmd := node(service, append(args, script)...)
	cmd.Env = append(cmd.Env, env...)
	result := rig.RunCmd(cmd)
	t.Log(result.Stdout)
	if result.Code != 0 {
		t.Errorf("%s has failed: %s\nthe service's log:\n%s", script, result.Stderr, service.LogTail())
	}
}

// restartOnRequest lets a script have the service ended and started again. It returns the URL to ask at.
func restartOnRequest(t *testing.T, service *served.Service, end func()) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		end()
		if err := service.StartAgain(); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

var (
	webHandler atomic.Value
	startWeb   = sync.OnceValue(func() error {
		return fixture.Outside.ServeWeb(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			webHandler.Load().(http.HandlerFunc)(w, r)
		}))
	})
)

// serveWeb replaces the handler of the outside's web server, which cannot be stopped.
func serveWeb(t *testing.T, handler http.HandlerFunc) {
	t.Helper()
	webHandler.Store(handler)
	check.NoError(t, startWeb())
}
