// Package ports lets a client reach a server in a lasting sandbox, under a host name of its own.
package ports

import (
	"cmp"
	"errors"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"net/http"
	"strconv"
)

// Where a request may have the sandbox's token of the scope [access.Ports].
const (
	TokenHeader    = "Hardened-Port-Token"
	E2BTokenHeader = "E2b-Traffic-Access-Token"
	TokenParameter = "hardened_token"
)

// The headers that name a port, for a client that cannot resolve its host.
const (
	idHeader   = "E2b-Sandbox-Id"
	portHeader = "E2b-Sandbox-Port"
)

// controlHeader is where E2B's clients put the token of the scope [access.Control]. Other servers use that name too.
const controlHeader = "X-Access-Token"

// With the headers that name one, these ports are package e2b's.
const (
	envdPort = "49983"
	codePort = "49999"
)

const badGateway errkind.Kind = http.StatusBadGateway

// visit is a request for a port.
type visit struct {
	w    http.ResponseWriter
	r    *http.Request
	id   string
	port uint16
	// hasOwnOrigin is false if headers name the port, and the origin is thus the API's.
	hasOwnOrigin bool
}

// Wrap takes the requests that are for a port, and passes on the rest.
func Wrap(next http.Handler, quotas *access.Quotas, domain Domain) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, port, hasOwnOrigin := domain.split(r)
		if !hasOwnOrigin {
			id, port = r.Header.Get(idHeader), r.Header.Get(portHeader)
			if id == "" || port == "" || port == envdPort || port == codePort {
				next.ServeHTTP(w, r)
				return
			}
		}
		v := &visit{w: w, r: r, id: id, hasOwnOrigin: hasOwnOrigin}
		var err error
		if v.port, err = parsePort(port); err == nil {
			err = v.serve(quotas)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

// parsePort refuses 0, which would be the holder.
func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || text[0] == '0' {
		return 0, errkind.Invalid.Errorf("%.16q is not a port from 1 to 65535", text)
	}
	return uint16(port), nil
}

func (v *visit) serve(quotas *access.Quotas) error {
	proof, err := v.proof()
	if err != nil {
		return err
	}
	call, _, err := quotas.AdmitToSandbox(v.r.Context(), v.id, access.Ports, proof)
	if err != nil {
		return err
	}
	defer call.Close()
	if v.asksForCookie() {
		return v.giveCookie()
	}
	ctx, err := call.Stream(v.r.Context())
	if err != nil {
		return err
	}
	conn, err := call.Lasting().Dial(ctx, v.id, v.port)
	if err != nil {
		return err
	}
	defer conn.Close()
	v.forward(ctx, conn)
	return nil
}

func (v *visit) proof() (access.Proof, error) {
	if !v.hasOwnOrigin && v.r.Header.Get(siteHeader) != "" {
		return nil, errkind.Forbidden.Errorf("a browser reaches a sandbox's port only under that port's own host name")
	}
	if token := cmp.Or(v.queryToken(), v.r.Header.Get(TokenHeader), v.r.Header.Get(E2BTokenHeader)); token != "" {
		return access.Shows(token), nil
	}
	if cookies := v.r.CookiesNamed(v.cookieName()); len(cookies) > 0 && v.mayHaveCookie() {
		return v.cookieProof(cookies)
	}
	const format = "this needs the sandbox's token for ports, in the header %s or E2B-Traffic-Access-Token, " +
		"or in a browser as ?%s=TOKEN"
	return nil, access.Unauthorized.Errorf(format, TokenHeader, TokenParameter)
}

func (v *visit) queryToken() string { return v.r.URL.Query().Get(TokenParameter) }

func (v *visit) fail(err error) {
	kind := badGateway
	errors.As(err, &kind)
	if kind == errkind.Busy {
		v.w.Header().Set("Retry-After", "1")
	}
	v.w.Header().Set("Cache-Control", "no-store")
	http.Error(v.w, err.Error(), int(kind))
}
