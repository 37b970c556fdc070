package ports

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"net/http"
	"slices"
	"strings"
)

const (
	cookieName = "hardened-port"
	// siteHeader is how a browser says whose page has made a request.
	siteHeader = "Sec-Fetch-Site"
)

// isHTTPS may believe the header, since no page can add it to a request for another origin.
func (v *visit) isHTTPS() bool {
	return v.r.TLS != nil || v.r.Header.Get("X-Forwarded-Proto") == "https"
}

// mayHaveCookie is true where browsers send [siteHeader].
func (v *visit) mayHaveCookie() bool {
	return v.hasOwnOrigin && (v.isHTTPS() || strings.HasSuffix(hostname(v.r), ".localhost"))
}

// cookieName has, where it can, the prefix that keeps another host's script from setting the cookie.
func (v *visit) cookieName() string {
	if v.isHTTPS() {
		return "__Host-" + cookieName
	}
	return cookieName
}

// cookieValue opens this port alone.
func (v *visit) cookieValue(token string) string {
	mac := hmac.New(sha256.New, []byte(token))
	fmt.Fprint(mac, v.port)
	return hex.EncodeToString(mac.Sum(nil))
}

// isFromElsewhere does not rely on SameSite, since all sandboxes are one site.
func (v *visit) isFromElsewhere() bool {
	origin := v.r.Header.Get("Origin")
	return !slices.Contains([]string{"", "none", "same-origin"}, v.r.Header.Get(siteHeader)) ||
		!slices.Contains([]string{"", "http://" + v.r.Host, "https://" + v.r.Host}, origin)
}

// cookieProof tries each, so that one which a script has added shuts nobody out.
func (v *visit) cookieProof(cookies []*http.Cookie) (access.Proof, error) {
	if v.isFromElsewhere() {
		const format = "another origin's page may not use your cookie for this port; a link to it needs ?%s=TOKEN"
		return nil, errkind.Forbidden.Errorf(format, TokenParameter)
	}
	return func(token string) bool {
		value := v.cookieValue(token)
		return slices.ContainsFunc(cookies, func(c *http.Cookie) bool { return access.Shows(c.Value)(value) })
	}, nil
}

// asksForCookie leaves out the requests that would not follow a redirect.
func (v *visit) asksForCookie() bool {
	return v.queryToken() != "" && v.r.Method == http.MethodGet && v.r.Header.Get("Upgrade") == ""
}

// giveCookie also takes the token out of the address, where the sandbox's page could read it.
func (v *visit) giveCookie() error {
	if !v.mayHaveCookie() {
		const format = "a token in the query needs the port's own host name, with HTTPS or below localhost; " +
			"a program can send the header %s"
		return errkind.Forbidden.Errorf(format, TokenHeader)
	}
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(), Value: v.cookieValue(v.queryToken()), Path: "/",
		HttpOnly: true, Secure: v.isHTTPS(), SameSite: http.SameSiteLaxMode,
	})
	address := *v.r.URL
	address.RawQuery = withoutToken(address.RawQuery)
	next := "//" + v.r.Host + address.RequestURI() // a bare path could begin with two slashes
	header := v.w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", "no-referrer")
	if v.isFromElsewhere() { // as the request after a redirect would be too
		header.Set("Content-Type", "text/html")
		header.Set("Refresh", "0; url="+next)
		return nil
	}
	header.Set("Location", next)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}
