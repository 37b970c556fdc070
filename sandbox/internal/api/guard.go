package api

import (
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/ports"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// guard keeps other sites' pages from using a browser to reach the service, or to show what it returns.
func guard(hosts []string, next http.Handler) handler {
	return func(x *exchange) error {
		ports.MarkAsData(x.w.Header())
		host, origin := x.r.Host, x.r.Header.Get("Origin")
		if !isOurs(host, hosts) {
			const format = "the service does not go by the name %.100q; its flag --host adds one"
			return errkind.Forbidden.Errorf(format, host)
		}
		if origin != "" && origin != "http://"+host && origin != "https://"+host {
			return errkind.Forbidden.Errorf("a page from %.100q may not call the service", origin)
		}
		next.ServeHTTP(x.w, x.r)
		return nil
	}
}

// isOurs accepts any address, since only a name can be rebound.
func isOurs(host string, hosts []string) bool {
	name := (&url.URL{Host: host}).Hostname()
	is := func(other string) bool { return strings.EqualFold(name, other) }
	_, err := netip.ParseAddr(name)
	return err == nil || is("localhost") || slices.ContainsFunc(hosts, is)
}

// admitting reads no body until it knows the caller, and that there is room.
func (a *api) admitting(handle handler) handler {
	return func(x *exchange) error {
		caller, err := a.callerOf(x.r)
		if err != nil {
			return err
		}
		x.isKnown = true
		access.NoteKnown(x.r.Context())
		if x.call, err = a.quotas.Admit(caller); err != nil {
			return err
		}
		defer x.call.Close()
		return handle(x)
	}
}

func forOperators(handle handler) handler {
	return func(x *exchange) error {
		if x.call.Caller.Role != access.Operator {
			return errkind.Forbidden.Errorf("only an operator's token sees the node")
		}
		return handle(x)
	}
}

func (a *api) callerOf(r *http.Request) (access.Caller, error) {
	_, hasAuthorization := r.Header["Authorization"]
	if _, isSocket := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr); isSocket && !hasAuthorization {
		return access.Root, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return access.Caller{}, unauthorized.Errorf("this needs a token, in the header Authorization: Bearer TOKEN")
	}
	caller, isKnown := a.tokens.Holder(token)
	if !isKnown {
		return access.Caller{}, unauthorized.Errorf("the token is not one of this service's")
	}
	return caller, nil
}
