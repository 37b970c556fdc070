// Package api is the sandbox service over HTTP. openapi.yaml describes it.
package api

import (
	_ "embed" // the description
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/dashboard"
	"hardened/sandbox/internal/ports"
	"net/http"
	"strings"
)

//go:embed openapi.yaml
var description []byte

// exchange is one request, and its answer.
type exchange struct {
	w http.ResponseWriter
	r *http.Request
	// status is the one that the answer will have.
	status int
	// isKnown means that the caller has been identified. call is nil until it has also been admitted.
	isKnown bool
	call    *access.Request
	// pid is set on the routes that have one.
	pid int
}

// handler answers, unless it returns an error.
type handler func(*exchange) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{w: w, r: r, status: http.StatusOK}
	if err := h(x); err != nil {
		x.fail(err)
	}
}

type api struct {
	tokens *access.Tokens
	quotas *access.Quotas
	ports  ports.Door
}

// routes has all that needs a caller.
func (a *api) routes() map[string]handler {
	return map[string]handler{
		"GET /v1/service":              describeService,
		"POST /v1/runs":                run,
		"GET /v1/runs":                 listRuns,
		"POST /v1/sandboxes":           createSandbox,
		"GET /v1/sandboxes":            listSandboxes,
		"GET /v1/sandboxes/{id}":       describeSandbox,
		"DELETE /v1/sandboxes/{id}":    destroySandbox,
		"POST /v1/sandboxes/{id}/exec": execute,
		"PUT /v1/sandboxes/{id}/file":  putFile,
		"GET /v1/sandboxes/{id}/file":  getFile,
		"GET /v1/node":                 forOperators(a.describeNode),
		"GET /v1/node/waiting":         forOperators(a.listWaiting),
		"POST /v1/node/waiting/allow":  forOperators(a.answering(true)),
		"POST /v1/node/waiting/deny":   forOperators(a.answering(false)),
		"POST /v1/mcp":                 callTool,
		"POST /v1/mcp/lasting":         a.callLastingTool,

		"GET /v1/templates":                 listTemplates,
		"GET /v1/snapshots":                 listSnapshots,
		"DELETE /v1/snapshots/{id}":         removeSnapshot,
		"POST /v1/lasting":                  taking(createLasting),
		"GET /v1/lasting":                   listLasting,
		"GET /v1/lasting/{id}":              describeLasting,
		"DELETE /v1/lasting/{id}":           kill,
		"GET /v1/lasting/{id}/report":       report,
		"GET /v1/lasting/{id}/samples":      listSamples,
		"POST /v1/lasting/{id}/pause":       pause,
		"POST /v1/lasting/{id}/resume":      resume,
		"POST /v1/lasting/{id}/timeout":     taking(setTimeout),
		"POST /v1/lasting/{id}/snapshots":   taking(takeSnapshot),
		"GET /v1/lasting/{id}/ports/{port}": a.describePort,

		"POST /v1/lasting/{id}/exec":                    taking(waitForCommand),
		"POST /v1/lasting/{id}/processes":               taking(startProcess),
		"GET /v1/lasting/{id}/processes":                listProcesses,
		"GET /v1/lasting/{id}/processes/{pid}/output":   streaming(ofProcess(attach)),
		"POST /v1/lasting/{id}/processes/{pid}/input":   ofProcess(sendInput),
		"DELETE /v1/lasting/{id}/processes/{pid}/input": ofProcess(closeInput),
		"POST /v1/lasting/{id}/processes/{pid}/signal":  ofProcess(taking(sendSignal)),
		"POST /v1/lasting/{id}/processes/{pid}/resize":  ofProcess(taking(resize)),

		"GET /v1/lasting/{id}/file":    streaming(ofFile(download)),
		"PUT /v1/lasting/{id}/file":    streaming(ofFile(upload)),
		"DELETE /v1/lasting/{id}/file": ofFile(remove),
		"GET /v1/lasting/{id}/stat":    ofFile(stat),
		"GET /v1/lasting/{id}/folder":  ofFile(listFolder),
		"POST /v1/lasting/{id}/folder": ofFile(makeFolder),
		"POST /v1/lasting/{id}/link":   ofFile(makeLink),
		"POST /v1/lasting/{id}/move":   ofFile(move),
		"GET /v1/lasting/{id}/watch":   streaming(ofFile(watch)),
	}
}

// New returns the API and the dashboard. Hosts are the names that requests may use, besides localhost and addresses.
func New(quotas *access.Quotas, tokens *access.Tokens, hosts []string, door ports.Door) http.Handler {
	a := &api{tokens: tokens, quotas: quotas, ports: door}
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for route, handle := range a.routes() {
		mux.Handle(route, a.admitting(handle))
		method, path, _ := strings.Cut(route, " ")
		methods[path] = append(methods[path], method)
	}
	for path, allowed := range methods {
		mux.Handle(path, wrongMethod(allowed))
	}
	mux.HandleFunc("GET /v1/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(description)
	})
	mux.Handle("/", handler(noRoute))
	dashboard.Register(mux)
	return guard(hosts, mux)
}
