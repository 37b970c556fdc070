package ports

import (
	"context"
	"fmt"
	"hardened/internal/earlyanswer"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const maxAnswerHeader = 64 << 10

var domainAttribute = regexp.MustCompile(`(?i);\s*domain\s*=[^;]*`)

// forward uses the connection for this request alone. One that was kept would keep its sandbox from being idle.
func (v *visit) forward(ctx context.Context, conn net.Conn) {
	proxy := httputil.ReverseProxy{
		Rewrite: v.rewriteRequest, ModifyResponse: v.rewriteAnswer, FlushInterval: -1,
		ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			v.fail(badGateway.Errorf("the sandbox's port %d gave no answer in HTTP: %.200s", v.port, err))
		},
		Transport: finalOnly{&http.Transport{
			DialContext: func(context.Context, string, string) (net.Conn, error) {
				return &earlyanswer.Conn{Conn: conn}, nil
			},
			DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxAnswerHeader,
		}},
	}
	earlyanswer.Serve(&proxy, v.w, v.r.WithContext(ctx))
}

// finalOnly drops informational answers, which the proxy would pass on with their headers unchecked.
type finalOnly struct{ http.RoundTripper }

func (t finalOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	httptrace.ContextClientTrace(r.Context()).Got1xxResponse = nil
	return t.RoundTripper.RoundTrip(r)
}

func (v *visit) innerHost() string { return fmt.Sprintf("localhost:%d", v.port) }

// rewriteRequest makes it one from a browser in the sandbox, which is what a development server admits.
func (v *visit) rewriteRequest(r *httputil.ProxyRequest) {
	out := r.Out
	out.Host = v.innerHost()
	out.URL.Scheme = "http"
	out.URL.Host = out.Host
	out.URL.RawQuery = withoutToken(r.In.URL.RawQuery)
	for _, name := range []string{TokenHeader, E2BTokenHeader, idHeader, portHeader} {
		out.Header.Del(name)
	}
	if port := fmt.Sprint(v.port); port == envdPort || port == codePort { // from a client that lacks E2B_SANDBOX_URL
		out.Header.Del(controlHeader)
	}
	for _, name := range []string{"Origin", "Referer"} {
		if address, err := url.Parse(out.Header.Get(name)); err == nil && address.Host == v.r.Host {
			address.Scheme = "http"
			address.Host = out.Host
			address.RawQuery = withoutToken(address.RawQuery)
			out.Header.Set(name, address.String())
		}
	}
	cookies := strings.Split(strings.Join(out.Header.Values("Cookie"), "; "), ";")
	out.Header.Del("Cookie")
	if others := strings.Join(slices.DeleteFunc(cookies, namesOurCookie), ";"); others != "" {
		out.Header.Set("Cookie", strings.TrimSpace(others))
	}
}

// withoutToken leaves the rest of a query as it was written.
func withoutToken(query string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		values, _ := url.ParseQuery(pair)
		return values.Has(TokenParameter)
	}), "&")
}

// namesOurCookie looks at the value too, which a browser sends as the name if a cookie has none.
func namesOurCookie(cookie string) bool {
	first, _, _ := strings.Cut(cookie, ";")
	return slices.ContainsFunc(strings.Split(first, "="), func(part string) bool {
		return strings.TrimPrefix(strings.TrimSpace(part), "__Host-") == cookieName
	})
}

func (v *visit) rewriteAnswer(answer *http.Response) error {
	header := answer.Header
	cookies := slices.DeleteFunc(header["Set-Cookie"], namesOurCookie)
	header.Del("Set-Cookie")
	for _, cookie := range cookies {
		header.Add("Set-Cookie", domainAttribute.ReplaceAllString(cookie, ""))
	}
	// These act on more than the answer's own origin, or on how the service is reached.
	for _, name := range []string{"Clear-Site-Data", "Alt-Svc", "Strict-Transport-Security"} {
		header.Del(name)
	}
	if address, err := url.Parse(header.Get("Location")); err == nil && address.Host == v.innerHost() {
		address.Scheme = ""
		address.Host = v.r.Host
		header.Set("Location", address.String())
	}
	header.Set("Origin-Agent-Cluster", "?1") // no document.domain
	if !v.hasOwnOrigin {
		MarkAsData(header)
		header.Set("Content-Disposition", "attachment")
	}
	return nil
}

// MarkAsData is for every answer on the API's origin. No browser then keeps it, runs it or lets another site embed it.
func MarkAsData(header http.Header) {
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
}
