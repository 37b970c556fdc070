package sandboxapi

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/served"
	"hardened/sandbox/client"
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestTCPNeedsAToken(t *testing.T) {
	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			if operation.Security != nil {
				continue
			}
			route := method + " " + strings.ReplaceAll(path, "{id}", "any")
			refused := call(t, "", route, "{}").expect(t, http.StatusUnauthorized, "needs a token")
			check.Equal(t, "the challenge", refused.header.Get("WWW-Authenticate"), "Bearer")
			for _, wrong := range []string{"Bearer", "Bearer " + service.Tokens[alice][1:], "Basic " + service.Tokens[alice]} {
				call(t, "", route, "{}", "Authorization", wrong).expect(t, http.StatusUnauthorized)
			}
		}
	}
}

func TestTheSocketIsRootsAndStillHeedsAToken(t *testing.T) {
	check.Equal(t, "its mode", check.Must(os.Stat(strings.TrimPrefix(client.DefaultAddress, "unix:")))(t).Mode().Perm(), 0o600)
	id := newSandbox(t, clientOf(t, alice))
	put := func(token string) error {
		c := check.Must(client.New(client.DefaultAddress, token))(t)
		defer c.Close()
		return c.PutFile(t.Context(), id, "a", nil)
	}
	check.NoError(t, put(""))
	checkRefusal(t, put(service.Tokens[bob]), http.StatusNotFound)
	checkRefusal(t, put("a wrong token"), http.StatusUnauthorized)
}

func TestToASubmitterAnothersSandboxDoesNotExist(t *testing.T) {
	id := newSandbox(t, clientOf(t, alice))
	check.NoError(t, clientOf(t, alice).PutFile(t.Context(), id, "secret", []byte("hers")))
	for _, route := range []string{"GET ID", "POST ID/exec", "GET ID/file?path=secret", "PUT ID/file?path=secret", "DELETE ID"} {
		ask := func(id string) string {
			refused := call(t, bob, strings.Replace(route, "ID", "/v1/sandboxes/"+id, 1), `{"command": ["rm", "secret"]}`)
			return strings.ReplaceAll(refused.expect(t, http.StatusNotFound).body, id, "ID")
		}
		check.Equal(t, route, ask(id), ask("0123"))
	}
	call(t, bob, "GET /v1/sandboxes", "").expect(t, http.StatusOK).lacks(t, id)
	for _, holder := range []string{alice, served.Operator} {
		call(t, holder, "GET /v1/sandboxes", "").expect(t, http.StatusOK, id)
		call(t, holder, "GET /v1/sandboxes/"+id+"/file?path=secret", "").expect(t, http.StatusOK, "hers")
	}
}

func TestASubmitterSeesOnlyItsOwnRuns(t *testing.T) {
	id := check.Must(clientOf(t, alice).Run(t.Context(), client.RunRequest{Command: []string{"true"}}, client.Progress{}))(t).AuditID
	call(t, alice, "GET /v1/runs", "").expect(t, http.StatusOK, id)
	call(t, served.Operator, "GET /v1/runs", "").expect(t, http.StatusOK, `"caller":"alice","audit_id":"`+id)
	call(t, bob, "GET /v1/runs", "").expect(t, http.StatusOK).lacks(t, id)
	call(t, alice, "GET /v1/node", "").expect(t, http.StatusForbidden, "operator")
}

func TestHostAndOriginAreChecked(t *testing.T) {
	for _, route := range []string{"GET /", "GET /v1/service"} {
		for _, host := range []string{"localhost:8080", "[::1]:8080", "Sandbox.Example.com"} {
			call(t, alice, route, "", "Host", host, "Origin", "https://"+host).expect(t, http.StatusOK)
		}
		for _, host := range []string{"other.example.com", "localhost.example.com:8080", "127.0.0.1.example.com"} {
			call(t, alice, route, "", "Host", host).expect(t, http.StatusForbidden, "--host")
		}
		for _, origin := range []string{"http://other.example.com", "http://127.0.0.1:8081", "null"} {
			call(t, alice, route, "", "Origin", origin).expect(t, http.StatusForbidden, origin)
		}
	}
	call(t, alice, "POST /v1/mcp", "{}", "Origin", "http://other.example.com").expect(t, http.StatusForbidden)
}

func TestASandboxsFileIsNoPage(t *testing.T) {
	id := newSandbox(t, clientOf(t, alice))
	check.NoError(t, clientOf(t, alice).PutFile(t.Context(), id, "index.html", []byte("<html><h1>hello")))
	header := call(t, alice, "GET /v1/sandboxes/"+id+"/file?path=index.html", "").expect(t, http.StatusOK).header
	check.Equal(t, "its type", header.Get("Content-Type"), "application/octet-stream")
	check.Equal(t, "sniffing", header.Get("X-Content-Type-Options"), "nosniff")
	check.Contains(t, header.Get("Content-Security-Policy"), "sandbox")
}
