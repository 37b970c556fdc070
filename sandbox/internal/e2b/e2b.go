// Package e2b serves E2B's protocol, so that its clients work with lasting sandboxes.
//
// The protocol has three parts: a REST API for the life of a sandbox, and two servers that E2B runs inside each one,
// envd for processes and files and another for code. Here all three are outside, and a header tells them apart.
package e2b

import (
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/ports"
	"net/http"
	"sync"

	"golang.org/x/sync/semaphore"
)

// The headers by which a client names a sandbox and one of its ports, and shows its tokens.
const (
	idHeader     = "E2b-Sandbox-Id"
	portHeader   = "E2b-Sandbox-Port"
	apiKeyHeader = "X-Api-Key"
	tokenHeader  = "X-Access-Token"
)

// The ports at which clients expect the two servers.
const (
	envdPort = "49983"
	codePort = "49999"
)

type door struct {
	quotas *access.Quotas
	ports  ports.Domain
	// creating has the idempotency keys of the creates that are under way.
	creating sync.Map
	// searching is held while the sandbox of a signed URL is looked for.
	searching *semaphore.Weighted
	watchers  watchers
}

// routes are by the patterns of [http.ServeMux].
type routes map[string]handler

// Wrap takes the requests that are E2B's, and passes on the rest.
func Wrap(next http.Handler, quotas *access.Quotas, domain ports.Domain) http.Handler {
	d := &door{quotas: quotas, ports: domain, searching: semaphore.NewWeighted(1)}
	d.watchers.all = map[string]*polledWatcher{}
	rest := newMux(d.restRoutes(), d.asCaller)
	envd := newMux(d.envdRoutes(), d.inSandbox)
	code := newMux(d.codeRoutes(), d.forCode)
	signed := newMux(routes{"GET /files": download, "POST /files": upload}, d.bySignature)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch port := r.Header.Get(portHeader); {
		case r.Header.Get(apiKeyHeader) != "": // Python's connect names a port too
			rest.ServeHTTP(w, r)
		case port == envdPort:
			envd.ServeHTTP(w, r)
		case port == codePort:
			code.ServeHTTP(w, r)
		case isSigned(r):
			signed.ServeHTTP(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func newMux(all routes, admit func(handler) handler) http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range all {
		mux.Handle(pattern, guard(admit(handle)))
	}
	mux.Handle("/", guard(admit(noRoute)))
	return mux
}

func noRoute(x *exchange) error {
	return notOffered("the route %.16s %.100q", x.r.Method, x.r.URL.Path)
}

// guard keeps pages from calling these routes, and a browser from showing a sandbox's file as a page.
func guard(next handler) handler {
	return func(x *exchange) error {
		ports.MarkAsData(x.w.Header())
		if origin := x.r.Header.Get("Origin"); origin != "" {
			return errkind.Forbidden.Errorf("a page from %.100q may not call the service", origin)
		}
		return next(x)
	}
}
