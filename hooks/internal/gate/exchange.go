package gate

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"hardened/hooks/internal/broker"
	"hardened/hooks/internal/gateapi"
	"hardened/policy"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"
)

// halfCloseGrace is how long an answer may take once its client has closed its own half, as simple clients do.
const halfCloseGrace = time.Minute

// exchange decides on each request of a flow, and forwards those that pass.
type exchange struct {
	*flow
	lifetime context.Context
	upstream *http.Transport
}

// refusal is a request's end at the gate.
type refusal struct {
	cause        gateapi.Cause
	detail, text string
}

func (e *exchange) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !e.gate.asking.take() {
		e.gate.record(gateapi.OverLimit, "", 0, e.gate.asking.limit("HTTP requests"))
		http.Error(w, "hardened: too many requests at once", http.StatusServiceUnavailable)
		return
	}
	defer e.gate.asking.give()
	ctx, cancel := context.WithCancel(e.lifetime)
	defer cancel()
	grace := halfCloseGrace
	if r.TLS != nil || r.ProtoMajor > 1 {
		grace = 0
	}
	defer context.AfterFunc(r.Context(), func() { time.AfterFunc(grace, cancel) })()
	r = r.WithContext(ctx)

	if no := e.decide(r); no != nil {
		e.record(no.cause, no.detail)
		http.Error(w, "hardened: refused: "+no.text, http.StatusForbidden)
		return
	}
	_ = http.NewResponseController(w).EnableFullDuplex()
	w.Header()["Content-Type"] = nil // or the server would guess one
	proxy := httputil.ReverseProxy{Rewrite: e.rewrite, ErrorHandler: e.fail, FlushInterval: -1, Transport: &broker.Transport{
		Next: e.upstream, Vault: &e.gate.vault, Own: e.credentials(), Sending: e.watchStrays,
	}}
	proxy.ServeHTTP(w, r)
}

func (e *exchange) decide(r *http.Request) *refusal {
	if name := (&url.URL{Host: r.Host}).Hostname(); r.Host != "" && !e.claim(name) {
		return &refusal{gateapi.OtherName, name, fmt.Sprintf("this connection is to %s, and the request names another host", e.host())}
	}
	// The one would open a tunnel, and the other send a secret back.
	if r.Method == http.MethodConnect || r.URL.Opaque != "" || r.Method == http.MethodTrace && len(e.credentials()) > 0 {
		return &refusal{gateapi.OtherProtocol, "", r.Method + " does not pass the gate"}
	}
	what := r.Method + " " + r.URL.EscapedPath()
	rule, fits := e.gate.egress.Load().RuleFor(e.host(), e.port, r.Method, r.URL.EscapedPath())
	if !fits {
		return &refusal{gateapi.NoRule, what, "no rule for this host allows that method and path"}
	}
	if len(rule.Methods)+len(rule.Paths) > 0 {
		for _, override := range []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url"} {
			r.Header.Del(override)
		}
	}
	if other, ok := errors.AsType[*broker.OtherKeyError](broker.CheckKeys(r.Header, e.credentials())); ok {
		return &refusal{gateapi.OtherKey, other.Header, other.Error()}
	}
	if rule.Purpose != "" {
		if err := e.gate.judge.Approve(r, rule.Purpose); err != nil {
			// The reason is for the operator. It would teach the workload what to try next.
			return &refusal{gateapi.Judged, fmt.Sprintf("%.80s: %v", what, err), "the request was not found to fit the rule's purpose"}
		}
	}
	return nil
}

// rewrite undoes what a reverse proxy would change, and a gate should not.
func (e *exchange) rewrite(p *httputil.ProxyRequest) {
	p.Out.URL.Scheme, p.Out.URL.Host, p.Out.URL.User = "http", fmt.Sprintf("%s:%d", e.host(), e.port), nil
	if p.In.TLS != nil {
		p.Out.URL.Scheme = "https"
	}
	p.Out.URL.RawQuery = p.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := p.In.Header[name]; ok && !e.isInspected(e.host()) {
			p.Out.Header[name] = values
		}
	}
	// After any other upgrade, such as to h2c, requests would pass unseen.
	if !strings.EqualFold(p.Out.Header.Get("Upgrade"), "websocket") {
		p.Out.Header.Del("Upgrade")
		p.Out.Header.Del("Connection")
	}
}

func (e *exchange) fail(w http.ResponseWriter, _ *http.Request, err error) {
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		e.record(gateapi.Unverified, unverified.Err.Error())
	}
	http.Error(w, fmt.Sprintf("hardened: no answer from %s: %v", e.host(), err), http.StatusBadGateway)
}

func (f *flow) credentials() []policy.Credential {
	return slices.DeleteFunc(slices.Clone(f.gate.egress.Load().Credentials), func(c policy.Credential) bool { return !c.IsFor(f.host(), f.port) })
}

func (f *flow) watchStrays(request *http.Request) {
	if all := f.gate.egress.Load().Credentials; len(all) > 0 {
		broker.WatchStrays(request, all, func(c policy.Credential) { f.record(gateapi.StrayStandIn, c.Env) })
	}
}

// certificate is for the name as the client wrote it, which may be a short form of the flow's.
func (f *flow) certificate(serverName string) (*tls.Certificate, error) {
	name, err := policy.ParseHost(serverName)
	if err != nil || !f.claim(serverName) {
		return nil, errors.New("another name")
	}
	return f.gate.issuer.For(name)
}

// newTransport gives each flow connections of its own, which end with it.
func (f *flow) newTransport(kind protocol) *http.Transport {
	transport := &http.Transport{
		DialContext:     func(ctx context.Context, _, _ string) (net.Conn, error) { return f.dial(ctx) },
		TLSClientConfig: &tls.Config{RootCAs: f.gate.roots}, TLSHandshakeTimeout: greetingTime, ExpectContinueTimeout: time.Second,
		MaxResponseHeaderBytes: 4 * maxHeaderBytes, MaxConnsPerHost: 16, IdleConnTimeout: 5 * time.Minute, Protocols: new(http.Protocols),
		DisableCompression: len(f.credentials()) == 0, HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 1 << 20},
	}
	transport.Protocols.SetHTTP1(kind != protocolHTTP2)
	transport.Protocols.SetHTTP2(kind == protocolTLS)
	transport.Protocols.SetUnencryptedHTTP2(kind == protocolHTTP2)

	// Proxies commonly refuse a tunnel to port 80, and want the requests themselves.
	const httpPort = 80
	egress := f.gate.egress.Load()
	if _, isMocked := egress.MockFor(f.host(), f.port); kind == protocolHTTP1 && f.port == httpPort && egress.IsProxied(f.host()) && !isMocked {
		transport.DialContext = f.gate.nodeTransport(egress.Proxy.Address).DialContext
		transport.Proxy = func(*http.Request) (*url.URL, error) {
			proxy := &url.URL{Scheme: "http", Host: egress.Proxy.Address}
			login, err := f.gate.proxyLogin()
			if err != nil {
				return nil, errors.New("the proxy's login is not available")
			}
			if user, password, ok := strings.Cut(login, ":"); ok {
				proxy.User = url.UserPassword(user, password)
			}
			return proxy, nil
		}
	}
	return transport
}
