//go:build lane

package e2b

import (
	"crypto/rand"
	"fmt"
	"hardened/integration/internal/rig"
	"net/http"
	"testing"
)

func TestClients(t *testing.T) {
	service := serve(t, `
sandbox.profiles = ["small", "brief"]
profiles.small = { extends = "workspace", limits = { memory = "256MiB" } }
profiles.brief = { extends = "workspace", limits = { wall_time = "3s" } }
`)
	names := []string{"keys", "life", "ends", "commands", "files", "ports", "refusals", "wire", "code_basic"}
	for _, name := range names {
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
	runScript(t, service, "restart.test.js", "RESTART_URL="+restartOnRequest(t, service, service.Kill))
}
