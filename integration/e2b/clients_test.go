//go:build lane

package e2b

import (
	"crypto/rand"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestClients(t *testing.T) {
	service := serve(t, `
sandbox.profiles = ["small"]
profiles.small = { extends = "workspace", limits = { memory = "256MiB" } }
`)
	for _, name := range []string{"keys", "life", "commands", "files", "refusals", "wire"} {
		t.Run(name, func(t *testing.T) { runScript(t, service, name+".test.js") })
	}
}

func TestARequestOnlyNarrowsTheNetwork(t *testing.T) {
	secret := rand.Text()
	for _, name := range []string{"one", "two", "extra", "unlisted"} {
		fixture.Outside.SetName(name+".example.com", rig.Server4)
	}
	serveWeb(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+secret {
			fmt.Fprint(w, "with the key")
		} else {
			fmt.Fprint(w, "without it")
		}
	})
	service := serve(t, `
sandbox.profiles = ["recording"]
profiles.recording = { extends = "workspace", network = { unlisted = "record" } }

[profiles.workspace.network]
allow = ["one.example.com", "two.example.com"]
may_request = ["extra.example.com"]
resolvers = ["`+rig.Resolver+`:53"]
roots = ["`+rig.WebRoot+`"]
`)
	runScript(t, service, "network.test.js", "SERVER="+rig.Server4, "SECRET="+secret)
}

func TestAHandleOutlivesTheService(t *testing.T) {
	service := serve(t, "")
	restarter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		service.Kill()
		if err := service.StartAgain(); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	defer restarter.Close()
	runScript(t, service, "restart.test.js", "RESTART_URL="+restarter.URL)
}

func TestALargeFileTakesLittleMemory(t *testing.T) {
	service := serve(t, "")
	before := peakKiB(t, service.PID())
	runScript(t, service, "large.test.js")
	after := peakKiB(t, service.PID())
	t.Logf("the service's peak went from %d to %d KiB", before, after)
	if after-before > 32<<10 {
		t.Error("it has grown by more than 32 MiB")
	}
}

// peakKiB adds the most that a process has had in memory to that of its front.
func peakKiB(t *testing.T, pid int) (total int) {
	t.Helper()
	_, peak, _ := strings.Cut(string(check.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))(t)), "VmHWM:")
	check.Must(fmt.Sscan(peak, &total))(t)
	for _, list := range check.Must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)))(t) {
		_ = list
	}
	return total
}
