// Package llm asks an OpenAI-compatible endpoint for an answer in JSON.
// An answer is advice of unknown origin: it may draft, explain or refuse, and must never grant.
package llm

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
)

const (
	defaultTimeout  = time.Minute
	defaultAttempts = 4
	defaultMaxSize  = 1 << 20
)

// Endpoint says which model to ask. There is no default one.
type Endpoint struct {
	// URL is the API's base, as "https://models.example.com/v1".
	URL   string
	Model string
	// Key is empty for an endpoint that needs none.
	Key string
	// Timeout is for each attempt, and a minute if zero. The context bounds them all.
	Timeout time.Duration
	// Attempts is how often a question may be sent, and four if zero.
	Attempts int
	// PlainJSON is for an endpoint that takes no JSON Schema. The schema then goes into the prompt.
	PlainJSON bool
	// MaxResponseSize is in bytes, and 1 MiB if zero.
	MaxResponseSize int
	// Transport is the default one if nil.
	Transport http.RoundTripper
}

// Client talks to one endpoint. It is safe for concurrent use.
type Client struct {
	endpoint Endpoint
	url      *url.URL
	http     *http.Client
	sleep    func(context.Context, time.Duration) error
}

// New checks an endpoint's settings, without contacting it.
func New(endpoint Endpoint) (*Client, error) {
	endpoint.Key = strings.TrimSpace(endpoint.Key)
	endpoint.Timeout = cmp.Or(endpoint.Timeout, defaultTimeout)
	endpoint.Attempts = cmp.Or(endpoint.Attempts, defaultAttempts)
	endpoint.MaxResponseSize = cmp.Or(endpoint.MaxResponseSize, defaultMaxSize)
	base, err := url.Parse(endpoint.URL)
	switch {
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, errors.New("the model needs an http or https URL, such as https://models.example.com/v1")
	case endpoint.Model == "":
		return nil, errors.New("the model needs a name")
	case strings.ContainsFunc(endpoint.Key, unicode.IsControl):
		return nil, errors.New("the model's key must be one line of text")
	case endpoint.Timeout < 0 || endpoint.Attempts < 0:
		return nil, errors.New("the model's time-out and attempts cannot be negative")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions") + "/chat/completions"
	// A redirect would take the question to a host that the operator never named.
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: endpoint.Transport, CheckRedirect: noRedirect}
	return &Client{endpoint: endpoint, url: base, http: client, sleep: sleep}, nil
}
