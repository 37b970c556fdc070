package gate

import (
	"crypto/tls"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/broker"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/internal/earlyanswer"
	"io"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/net/http2"
)

// forward passes on a request and its answer. Most of this file undoes what a reverse proxy would change in them.
func (e *exchange) forward(w http.ResponseWriter, r *http.Request) {
	upstream := e.upstream
	if r.ProtoMajor > 1 {
		window, release := takeWindow(e.gate.largeDownloads)
		defer release()
		if window == smallWindow {
			upstream = e.smallUpstream
		}
	}
	proxy := httputil.ReverseProxy{Rewrite: e.rewrite, ErrorHandler: e.fail, FlushInterval: -1}
	proxy.Transport = &broker.Transport{
		Next: upstream, Vault: &e.gate.vault, Own: e.credentials(), Sending: e.watchStrays,
		Withheld: func(err *broker.WithheldError) { e.record(gateapi.Withheld, err.Reason) },
	}
	proxy.ModifyResponse = func(response *http.Response) error {
		addNoHeaders(w.Header(), r, response)
		if response.ContentLength == 0 {
			proxy.FlushInterval = 0 // gRPC's errors need the header and the end in one frame
		}
		return e.hideProxyLogin(response)
	}
	isWhole := false
	defer func() {
		// HTTP/1.0 may have no other way to say that an answer was cut short.
		if !isWhole && r.ProtoMajor == 1 && (r.ProtoMinor == 0 || e.isServerReset.Load()) {
			e.resetClient()
		}
	}()
	earlyanswer.Serve(&proxy, w, r)
	isWhole = true
}

func (e *exchange) rewrite(p *httputil.ProxyRequest) {
	p.Out.URL.Scheme = "http"
	p.Out.URL.Host = fmt.Sprintf("%s:%d", e.subject(), e.port)
	p.Out.URL.User = nil
	if p.In.TLS != nil {
		p.Out.URL.Scheme = "https"
	}
	if path := pathAsSent(p.In); path != p.In.URL.EscapedPath() {
		p.Out.URL.Opaque = path
		if p.In.TLS == nil && e.isProxiedInPlain() {
			p.Out.URL.Opaque = "//" + p.Out.URL.Host + path
		}
	}
	p.Out.URL.RawQuery = p.In.URL.RawQuery
	p.Out.Trailer = p.In.Trailer // which is filled only when the body ends
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := p.In.Header[name]; ok && (!e.isInspected(e.host()) || !namesAHost(name, values)) {
			p.Out.Header[name] = values
		}
	}
	// After any other upgrade, such as to h2c, requests would pass unseen.
	if !strings.EqualFold(p.Out.Header.Get("Upgrade"), "websocket") {
		p.Out.Header.Del("Upgrade")
		p.Out.Header.Del("Connection")
	}
}

// namesAHost reports whether a server might route by a header, to a site that the credential or rule is not for.
func namesAHost(name string, values []string) bool {
	return name == "X-Forwarded-Host" ||
		name == "Forwarded" && strings.Contains(strings.ToLower(strings.Join(values, ",")), "host")
}

// pathAsSent keeps such characters as | and { unescaped. It does escape those that a server could take for
// the path's end or for a slash, so that the rules and the server see the same path.
func pathAsSent(r *http.Request) string {
	path, _, _ := strings.Cut(r.RequestURI, "?")
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") {
		return r.URL.EscapedPath()
	}
	return pathEscaper.Replace(path)
}

var pathEscaper = strings.NewReplacer(" ", "%20", "#", "%23", `\`, "%5C")

// addNoHeaders stops the gate's own server from making up those that the real one has left out.
func addNoHeaders(header http.Header, r *http.Request, response *http.Response) {
	header["Content-Type"], header["Date"] = nil, nil
	if r.ProtoMajor > 1 {
		header["Content-Length"] = nil
		return
	}
	if response.Close && response.StatusCode != http.StatusSwitchingProtocols {
		header.Set("Connection", "close")
	}
}

// fail leaves a client with no answer if the server gave none. The gate answers only for what it has refused itself.
func (e *exchange) fail(w http.ResponseWriter, _ *http.Request, err error) {
	if isHangUp(err) {
		panic(http.ErrAbortHandler)
	}
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		e.record(gateapi.Unverified, unverified.Err.Error())
	}
	http.Error(w, fmt.Sprintf("hardened: no answer from %s: %v", e.host(), err), http.StatusBadGateway)
}

func isHangUp(err error) bool {
	endings := []error{
		io.EOF, io.ErrUnexpectedEOF, syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.EPIPE,
		syscall.EHOSTUNREACH, syscall.ENETUNREACH,
	}
	return errors.As(err, &http2.StreamError{}) ||
		slices.ContainsFunc(endings, func(ending error) bool { return errors.Is(err, ending) })
}
