package api

import (
	"hardened/sandbox/internal/access"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// guard keeps other sites' pages from using a browser to reach the service, or to show what it returns.
func guard(hosts []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		switch origin := r.Header.Get("Origin"); {
		case !isOurs(r.Host, hosts):
			fail(w, r, refuse(http.StatusForbidden,
				"the service does not go by the name %.100q; its flag --host adds one", r.Host))
		case origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host:
			fail(w, r, refuse(http.StatusForbidden, "a page from %.100q may not call the service", origin))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isOurs accepts any address, since only a name can be rebound.
func isOurs(host string, hosts []string) bool {
	name := (&url.URL{Host: host}).Hostname()
	is := func(other string) bool { return strings.EqualFold(name, other) }
	_, err := netip.ParseAddr(name)
	return err == nil || is("localhost") || slices.ContainsFunc(hosts, is)
}

// admitting reads no body until it knows the caller, and that there is room.
func (a *api) admitting(handle handler) http.HandlerFunc {
	serve := func(w http.ResponseWriter, r *http.Request, caller access.Caller) error {
		call, err := a.quotas.Admit(caller)
		if err != nil {
			return err
		}
		defer call.Close()
		return handle(w, r, call)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		caller, err := a.callerOf(r)
		if err != nil {
			fail(w, r, err)
		} else if err := serve(w, r, caller); err != nil {
			failAndDrain(w, r, err)
		}
	}
}

func (a *api) callerOf(r *http.Request) (access.Caller, error) {
	_, hasAuthorization := r.Header["Authorization"]
	if _, isSocket := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr); isSocket && !hasAuthorization {
		return access.Root, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return access.Caller{}, refuse(http.StatusUnauthorized,
			"this needs a token, in the header Authorization: Bearer TOKEN")
	}
	caller, isKnown := a.tokens.Holder(token)
	if !isKnown {
		return access.Caller{}, refuse(http.StatusUnauthorized, "the token is not one of this service's")
	}
	return caller, nil
}
