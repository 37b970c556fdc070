package broker

import (
	"context"
	"errors"
	"fmt"
	"hardened/policy"
	"io"
	"net/http"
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
	// Next must ask for compression itself and undo it, as an [http.Transport] does.
	Next  http.RoundTripper
	Vault *Vault
	// Own are the credentials for this host. Only an encrypted request gets one.
	Own []policy.Credential
	// Sending sees each request as it leaves, when any stand-in still in it has gone astray.
	Sending func(*http.Request)
}

// RoundTrip swaps the stand-ins, and returns a response that has no secret in it.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if len(t.Own) == 0 {
		t.Sending(request)
		return t.Next.RoundTrip(request)
	}
	// A proxy's context has a hook that would pass on the headers of a 1xx response unseen.
	request = request.Clone(withoutValues{request.Context()})
	var secrets, tokens []string
	for _, credential := range t.Own {
		values, err := t.Vault.values(credential.File)
		if err != nil {
			return nil, fmt.Errorf("the credential %s is not available; the monitor's log says why", credential.Env)
		}
		secrets = append(secrets, values...)
		if request.URL.Scheme == "https" {
			tokens = append(tokens, Swap(request.Header, credential, values[len(values)-1])...)
		}
	}
	// What is compressed cannot be searched.
	for _, name := range []string{"Accept-Encoding", "Sec-Websocket-Extensions", "Grpc-Accept-Encoding"} {
		request.Header.Del(name)
	}
	t.Sending(request)
	mask := NewMask(secrets...)
	for _, token := range tokens {
		mask.add(token)
	}
	response, err := t.Next.RoundTrip(request)
	if err != nil {
		return nil, maskedError{mask.Text(err.Error()), err}
	}
	if isCompressed(response) {
		return nil, errors.Join(errors.New("the server compressed its answer unasked, so it cannot be searched for the secret"), response.Body.Close())
	}
	mask.Response(response)
	return response, nil
}

// Response removes the secrets from a response: from its header now, and from the rest as that is read.
func (m *Mask) Response(response *http.Response) {
	m.Header(response.Header)
	m.Header(response.Trailer)
	body := &maskedBody{mask: m, response: response, source: response.Body}
	body.reader, body.writer = io.Pipe()
	response.Body = body
}

func isCompressed(response *http.Response) bool {
	hasBody := response.Request.Method != http.MethodHead && response.StatusCode != http.StatusNotModified
	encodings := slices.Concat(response.Header["Content-Encoding"], response.Header["Grpc-Encoding"], response.Header["Sec-Websocket-Extensions"])
	return hasBody && slices.ContainsFunc(encodings, func(encoding string) bool { return encoding != "" && encoding != "identity" })
}

type withoutValues struct{ context.Context }

func (withoutValues) Value(any) any { return nil }

// maskedError is needed because an error can quote a malformed response.
type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }

// maskedBody starts at its first read, since the trailer changes when the source ends.
type maskedBody struct {
	mask     *Mask
	response *http.Response
	source   io.ReadCloser
	start    sync.Once
	reader   *io.PipeReader
	writer   *io.PipeWriter
}

func (b *maskedBody) Read(buffer []byte) (int, error) {
	b.start.Do(func() {
		go func() {
			err := b.mask.Copy(b.writer, b.source)
			b.mask.Header(b.response.Trailer)
			b.writer.CloseWithError(err)
		}()
	})
	return b.reader.Read(buffer)
}

// Write is for a WebSocket, whose body goes both ways.
func (b *maskedBody) Write(data []byte) (int, error) {
	if socket, ok := b.source.(io.Writer); ok {
		return socket.Write(data)
	}
	return 0, errors.ErrUnsupported
}

func (b *maskedBody) Close() error { return errors.Join(b.reader.Close(), b.source.Close()) }
