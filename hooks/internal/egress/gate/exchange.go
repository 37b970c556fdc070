package gate

import (
	"context"
	"fmt"
	"hardened/hooks/internal/egress/broker"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/policy"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// halfCloseGrace is how long an answer may take once its client has closed its own half, as simple clients do.
const halfCloseGrace = time.Minute

// overrideHeaders make some servers take another method or path than the rule has seen.
var overrideHeaders = []string{
	"X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url",
}

// misspeltFraming headers give the body's length only to servers that take an underscore for a hyphen.
var misspeltFraming = []string{"Content_length", "Transfer_encoding"}

// exchange decides on each request of a flow, and forwards those that pass.
type exchange struct {
	*flow
	lifetime context.Context
	upstream *http.Transport
	// smallUpstream has small HTTP/2 windows, for when the large ones are all in use.
	smallUpstream *http.Transport
}

// refusal is a request's end at the gate.
type refusal struct {
	cause        gateapi.Cause
	detail, text string
}

func (e *exchange) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !e.gate.requests.take() {
		e.gate.overLimit("%d HTTP requests at once", maxOpenRequests)
		http.Error(w, "hardened: too many requests at once", http.StatusServiceUnavailable)
		return
	}
	defer e.gate.requests.release()
	// Only if it finds its server there does the proxy abort an answer that was cut short.
	server := r.Context().Value(http.ServerContextKey)
	ctx, cancel := context.WithCancel(context.WithValue(e.lifetime, http.ServerContextKey, server))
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
	e.forward(w, r)
}

func (e *exchange) decide(r *http.Request) *refusal {
	named := url.URL{Host: r.Host}
	isOtherPort := named.Port() != "" && named.Port() != fmt.Sprint(e.port)
	if (r.Host != "" && !e.claim(named.Hostname()) || isOtherPort) && !e.waivesNames() {
		text := fmt.Sprintf("this connection is to %s, and the request names another host", e.host())
		return &refusal{gateapi.OtherName, r.Host, text}
	}
	// CONNECT would open a tunnel, and TRACE send a secret back.
	wouldEcho := r.Method == http.MethodTrace && (len(e.credentials()) > 0 || e.isProxiedInPlain())
	if r.Method == http.MethodConnect || r.URL.Opaque != "" || wouldEcho {
		return &refusal{gateapi.OtherProtocol, "", r.Method + " does not pass the gate"}
	}
	for _, name := range misspeltFraming {
		if len(r.Header.Values(name)) > 0 {
			return &refusal{gateapi.MisspeltFraming, name, "servers differ on the underscore in " + name}
		}
	}
	what := r.Method + " " + pathAsSent(r)
	var purposes []string
	for _, form := range e.gate.names.Forms(e.host()) {
		rule, fits := e.gate.egress.Load().RuleFor(form, e.port, r.Method, pathAsSent(r))
		if !fits {
			return &refusal{gateapi.NoRule, what, "no rule for this host allows that method and path"}
		}
		if len(rule.Methods)+len(rule.Paths) > 0 {
			for _, override := range overrideHeaders {
				r.Header.Del(override)
			}
		}
		if rule.Purpose != "" && !slices.Contains(purposes, rule.Purpose) {
			purposes = append(purposes, rule.Purpose)
		}
	}
	if name := broker.OtherKey(r.Header, e.credentials()); name != "" {
		text := "the " + name + " header has a key that is not this container's placeholder"
		return &refusal{gateapi.OtherKey, name, text}
	}
	for _, purpose := range purposes {
		if err := e.gate.checker.Approve(r, purpose); err != nil {
			// The reason is for the operator. It would teach the workload what to try next.
			detail := fmt.Sprintf("%.80s: %v", what, err)
			return &refusal{gateapi.ModelRefused, detail, "the request was not found to fit the rule's purpose"}
		}
	}
	return nil
}

// subject is the form of the flow's name that the real server must prove: the one that a credential is for, if any.
// The operator's come first, so that a caller's key for another form cannot take the place of one.
func (f *flow) subject() policy.Host {
	forms := f.gate.names.Forms(f.host())
	for _, isCallers := range []bool{false, true} {
		isMeant := func(c policy.Credential) bool { return c.IsCallers == isCallers }
		for _, form := range forms {
			if slices.ContainsFunc(f.credentialsFor(form), isMeant) {
				return form
			}
		}
	}
	return forms[0]
}

func (f *flow) credentials() []policy.Credential { return f.credentialsFor(f.subject()) }

func (f *flow) credentialsFor(host policy.Host) []policy.Credential {
	all := slices.Clone(f.gate.egress.Load().Credentials)
	return slices.DeleteFunc(all, func(c policy.Credential) bool { return !c.IsFor(host, f.port) })
}

func (f *flow) watchStrays(request *http.Request) {
	if all := f.gate.egress.Load().Credentials; len(all) > 0 {
		broker.WatchStrays(request, all, func(c policy.Credential) { f.record(gateapi.StrayPlaceholder, c.Env) })
	}
}
