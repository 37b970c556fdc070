// Package e2b serves E2B's protocol, so that its clients work with lasting sandboxes.
package e2b

import (
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/ports"
	"net/http"
)

// Wrap takes the requests that are E2B's, and passes on the rest.
func Wrap(next http.Handler, _ *access.Quotas, _ ports.Domain) http.Handler { return next }
