package sandboxapi

import (
	"encoding/json"
	"hardened/integration/internal/check"
	"hardened/integration/internal/served"
	"net/http"
	"slices"
	"testing"
)

func TestEveryRouteAnswersAsDescribed(t *testing.T) {
	answered := map[string]bool{}
	try := func(route, body string, status int, part string, headers ...string) string {
		t.Helper()
		a := call(t, served.Operator, route, body, headers...).expect(t, status, part)
		answered[a.operation] = true
		return a.body
	}
	try("GET /v1/openapi.yaml", "", http.StatusOK, "openapi: 3")
	try("GET /v1/service", "", http.StatusOK, `"caller":{"name":"olga","role":"operator"}`)

	for _, accept := range []string{"application/json", streamType} {
		try("POST /v1/runs", `{"language": "c", "source": "int main() { return x; }"}`, http.StatusOK, `"diagnostics"`, "Accept", accept)
		try("POST /v1/runs", `{"language": "shell", "source": "echo 1; eval true", "cases": [{"expected": "1"}]}`, http.StatusOK, `"rule"`, "Accept", accept)
	}
	try("GET /v1/runs", "", http.StatusOK, `"outcome":"compile_error"`)

	var box struct{ ID string }
	check.NoError(t, json.Unmarshal([]byte(try("POST /v1/sandboxes", `{"profile": "red"}`, http.StatusCreated, `"running"`)), &box))
	path := "/v1/sandboxes/" + box.ID
	try("GET /v1/sandboxes", "", http.StatusOK, box.ID)
	try("GET "+path, "", http.StatusOK, `"profile":"red"`)
	try("PUT "+path+"/file?path=a", "hello", http.StatusNoContent, "")
	try("GET "+path+"/file?path=a", "", http.StatusOK, "hello")
	try("POST "+path+"/exec", `{"command": ["cat", "a"]}`, http.StatusOK, `{"output":{"stream":"stdout","text":"hello"}}`, "Accept", streamType)
	try("POST "+path+"/exec", `{"command": ["unshare", "--user"]}`, http.StatusOK, `"denials"`)
	check.Eventually(t, `"detail":"syscall: unshare"`, func() string { return try("GET /v1/node", "", http.StatusOK, `"holding"`) })
	check.Eventually(t, `"intact":true`, func() string { return try("GET /v1/node", "", http.StatusOK, box.ID) })
	try("DELETE "+path, "", http.StatusNoContent, "")
	try("POST /v1/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`, http.StatusOK, "create_sandbox", "Accept", "application/json, text/event-stream")

	offerOnline(t, `network.unlisted = "ask"`)
	for host, route := range map[string]string{"one.example": allowRequest, "two.example": denyRequest} {
		body, _ := newTenant(t, alice, online).ask(host)
		try(listRequests, "", http.StatusOK, host)
		check.Eventually(t, `"waiting":[`, func() string { return try("GET /v1/node", "", http.StatusOK, "") })
		try(route, body, http.StatusOK, "{")
	}

	for _, item := range description.Paths.Map() {
		for _, operation := range item.Operations() {
			isLasting := slices.Contains(operation.Tags, "lasting") // integration/lasting must try each of those
			if !answered[operation.OperationID] && !isLasting {
				t.Errorf("%s was not tried", operation.OperationID)
			}
		}
	}
}

func TestBadRequestsAreToldWhy(t *testing.T) {
	for _, c := range []struct {
		route, body string
		status      int
		why         string
	}{
		{"POST /v1/runs", ``, http.StatusBadRequest, "must be a JSON object"},
		{"POST /v1/runs", `null`, http.StatusBadRequest, "must be a JSON object"},
		{"POST /v1/runs", `{"command": [`, http.StatusBadRequest, "unexpected EOF"},
		{"POST /v1/runs", `{"command": ["true"]} {}`, http.StatusBadRequest, "goes on after"},
		{"POST /v1/runs", `{"command": ["true"], "memory": 1}`, http.StatusBadRequest, `unknown field \"memory\"`},
		{"POST /v1/runs", `{"command": "true"}`, http.StatusBadRequest, `\"command\" has string where it needs an array`},
		{"POST /v1/runs", `{"wall_ms": 1.5}`, http.StatusBadRequest, `\"wall_ms\" has number 1.5 where it needs an integer`},
		{"POST /v1/runs", `{"language": "cobol", "source": "x"}`, http.StatusBadRequest, "cobol"},
		{"POST /v1/sandboxes", `{"profile": "default"}`, http.StatusForbidden, "judge, red"},
		{"POST /v1/sandboxes", `{"memory_bytes": 100000000000}`, http.StatusForbidden, "memory"},
		{"POST /v1/sandboxes/none/exec", `{"command": ["true"]}`, http.StatusNotFound, "no sandbox"},
		{"POST /v1/mcp", `[{"jsonrpc": "2.0", "id": 1, "method": "ping"}]`, http.StatusBadRequest, "must be a JSON object"},
		{"GET /v2/runs", ``, http.StatusNotFound, "openapi.yaml"},
		{"DELETE /v1/runs", ``, http.StatusMethodNotAllowed, "GET, POST"},
	} {
		call(t, alice, c.route, c.body).expect(t, c.status, c.why)
		call(t, alice, c.route, c.body, "Accept", streamType).expect(t, c.status, c.why)
	}
	call(t, alice, "POST /v1/runs", `{}`, "Content-Type", "text/plain").expect(t, http.StatusUnsupportedMediaType, "application/json")
}
