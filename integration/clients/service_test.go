//go:build lane

package clients

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net/http"
	"strings"
	"testing"
)

const (
	serviceConfig  = `profiles.default.network.allow = ["db:5432"]`
	databaseScript = "exec sh /case/database.sh"
	webScript      = "exec python3 /case/web.py"
)

// service is the address of a running web.py.
type service string

func (s service) get(path string) string {
	client := http.Client{Timeout: rig.Patience(), Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + string(s) + path)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return strings.TrimSpace(string(body))
}

// testService takes the service under test, and its twin under runc, which has the name "admin" and the given address.
func testService(t *testing.T, web, admin service, adminAddress string) {
	t.Helper()
	check.Eventually(t, "hello", func() string { return admin.get("/query/db") })
	check.Eventually(t, "connected", func() string { return web.get("/reach/127.0.0.1:8000") })
	check.Equal(t, "the database's answer", web.get("/query/db"), "hello")
	for target, want := range map[string]string{
		"admin:8000": noSuchName, adminAddress + ":8000": notPermitted, otherHost + ":5432": noSuchName, rig.Other4 + ":5432": notPermitted,
	} {
		check.Equal(t, target, web.get("/reach/"+target), want)
		check.Equal(t, target+" under runc", admin.get("/reach/"+target), "connected")
	}
	check.Equal(t, "another port", web.get("/reach/db:8000"), notPermitted)
	check.Equal(t, "another port under runc", admin.get("/reach/db:8000"), "Connection refused")
}
