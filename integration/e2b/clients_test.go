//go:build lane

package e2b

import (
	"crypto/rand"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestClients(t *testing.T) {
	service := serve(t, `
sandbox.profiles = ["small", "brief"]
profiles.small = { extends = "workspace", limits = { memory = "256MiB" } }
profiles.brief = { extends = "workspace", limits = { wall_time = "3s" } }
`)
	for _, name := range []string{"keys", "life", "commands", "files", "refusals", "wire"} {
		t.Run(name, func(t *testing.T) { runScript(t, service, name+".test.js") })
	}
}

// Only there do the clients speak HTTP/2.
func TestClientsOverTLS(t *testing.T) {
	chain, key := t.TempDir()+"/chain", t.TempDir()+"/key"
	check.OK(t, rig.Run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=service",
		"-addext", "subjectAltName=IP:127.0.0.1", "-out", chain, "-keyout", key))
	service := serve(t, "", "--tls-cert", chain, "--tls-key", key)
	service.URL = strings.Replace(service.URL, "http:", "https:", 1)
	for _, name := range []string{"commands", "files"} {
		t.Run(name, func(t *testing.T) { runScript(t, service, name+".test.js", "NODE_EXTRA_CA_CERTS="+chain) })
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
	before := peakKiB(t, service)
	runScript(t, service, "large.test.js")
	after := peakKiB(t, service)
	t.Logf("the service's peak went from %d to %d KiB", before, after)
	if after-before > 32<<10 {
		t.Error("it has grown by more than 32 MiB")
	}
}

// peakKiB adds the most that the service has had in memory to that of its front.
func peakKiB(t *testing.T, service *served.Service) (total int) {
	t.Helper()
	root := fmt.Sprint(service.PID())
	front := check.OK(t, rig.Run("pgrep", "-P", root, "-f", "sandbox-front"))
	for _, pid := range []string{root, front} {
		_, line, _ := strings.Cut(string(check.Must(os.ReadFile("/proc/"+pid+"/status"))(t)), "VmHWM:")
		var peak int
		check.Must(fmt.Sscan(line, &peak))(t)
		total += peak
	}
	return total
}
