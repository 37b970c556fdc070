package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hardened/policy"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"slices"
	"sync"
)

// Vault fetches secrets. It remembers a few that have been rotated away, which a server could still repeat.
type Vault struct {
	Read func(file string) (string, error)

	mu   sync.Mutex
	seen map[string][]string // by file, the newest last
}

// values returns a file's secret, after its earlier ones.
func (v *Vault) values(file string) ([]string, error) {
	const remembered = 3
	secret, err := v.Read(file)
	if err != nil {
		return nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.seen == nil {
		v.seen = map[string][]string{}
	}
	earlier := slices.DeleteFunc(slices.Clone(v.seen[file]), func(s string) bool { return s == secret })
	v.seen[file] = append(earlier[max(len(earlier)-remembered, 0):], secret)
	return v.seen[file], nil
}

// Transport is the last step of a request to one host, and the only one that has a secret.
type Transport struct {
	// Next must leave compression alone.
	Next  http.RoundTripper
	Vault *Vault
	// Own are the credentials for this host. Only an encrypted request gets one.
	Own []policy.Credential
	// Sending sees each request as it leaves, when any placeholder still in it has gone astray.
	Sending func(*http.Request)
	// Withheld is told of a response that is refused or cut short.
	Withheld func(*WithheldError)
}

// RoundTrip swaps the placeholders, and returns a response that has no secret in it.
func (t *Transport) RoundTrip(original *http.Request) (*http.Response, error) {
	if len(t.Own) == 0 {
		t.Sending(original)
		return t.Next.RoundTrip(original)
	}
	header := original.Header.Clone()
	mask, err := t.swap(header, original.URL.Scheme == "https")
	if err != nil {
		return nil, err
	}
	request := original.WithContext(mask.interimResponses(original.Context()))
	request.Header = header
	slot := narrowCodings(header)
	t.Sending(request)
	response, err := t.Next.RoundTrip(request)
	if err == nil {
		response, err = t.search(response, mask, slot)
	}
	if err != nil {
		slot.release()
		t.report(err)
		return nil, maskedError{mask.Text(err.Error()), err}
	}
	mask.Response(response)
	return response, nil
}

// swap returns the mask for the response.
func (t *Transport) swap(header http.Header, isEncrypted bool) (*Mask, error) {
	var secrets, tokens []string
	for _, credential := range t.Own {
		values, err := t.Vault.values(credential.File)
		if err != nil {
			name := cmp.Or(credential.Env, credential.Header)
			return nil, fmt.Errorf("the credential %s is not available; the monitor's log says why", name)
		}
		if credential.Env == "" {
			secrets = append(secrets, replace(header, credential.Header, values, isEncrypted)...)
			continue
		}
		secrets = append(secrets, values...)
		if isEncrypted {
			tokens = append(tokens, Swap(header, credential, values[len(values)-1])...)
		}
	}
	mask := NewMask(secrets...)
	for _, token := range tokens {
		mask.add(token)
	}
	return mask, nil
}

// replace sets a header to the last of its values, in place of whatever the container sent. It returns their secrets.
func replace(header http.Header, name string, values []string, isEncrypted bool) (secrets []string) {
	maps.DeleteFunc(header, func(sent string, _ []string) bool { return plainName(sent) == plainName(name) })
	if isEncrypted {
		header.Set(name, values[len(values)-1])
	}
	for _, value := range values {
		secrets = append(secrets, secretsIn(value)...)
	}
	return secrets
}

func (t *Transport) report(err error) {
	if withheld, ok := errors.AsType[*WithheldError](err); ok {
		t.Withheld(withheld)
	}
}

// interimResponses masks each 1xx response before a proxy's hook passes it on.
func (m *Mask) interimResponses(ctx context.Context) context.Context {
	// The later hook is called first, and with the same header.
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
			m.Header(http.Header(header))
			return nil
		},
	})
}

// maskedError is needed because an error can quote a malformed response.
type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }
