// Package client calls the API of `hardened sandbox serve`. It needs neither root nor cgo.
//
// Its types have the JSON of their namesakes in [hardened/sandbox], which documents each field.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
)

// DefaultAddress is where the service listens unless it is told otherwise.
const DefaultAddress = "unix:/run/hardened/sandbox.sock"

// Client is safe for concurrent use.
type Client struct {
	http        *http.Client
	base, token string
}

// New takes "unix:PATH" or a URL such as "http://127.0.0.1:8080". A Unix socket needs no token.
func New(address, token string) (*Client, error) { return NewTLS(address, token, nil) }

// NewTLS is New with settings for https, such as RootCAs for a private CA.
func NewTLS(address, token string, config *tls.Config) (*Client, error) {
	token = strings.TrimSpace(string(plaintext.Decode([]byte(token)))) // as the service reads its own file
	if strings.ContainsFunc(token, unicode.IsControl) {
		return nil, errors.New("the token must be one line, with no control character")
	}
	// We drop an idle connection before the service does, so that no request meets a closing one.
	transport := &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second, TLSClientConfig: config}
	if path, isSocket := strings.CutPrefix(address, "unix:"); isSocket {
		address = "http://localhost"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}
	} else if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("the address %q is neither unix:PATH nor an http or https URL", address)
	}
	return &Client{&http.Client{Transport: transport}, strings.TrimSuffix(address, "/") + "/v1", token}, nil
}

// Close drops the connections that are not in use. It destroys no sandbox.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Run takes source or a command through the pipeline. Whatever the code does is in the result, and is no error.
func (c *Client) Run(ctx context.Context, request RunRequest, progress Progress) (Result, error) {
	return c.execute(ctx, "/runs", request, progress)
}

// Create returns a sandbox whose budgets have started.
func (c *Client) Create(ctx context.Context, confinement Confinement) (Sandbox, error) {
	return ask[Sandbox](ctx, c, "/sandboxes", confinement)
}

// Exec runs a command in a sandbox. If the context ends, the command is killed.
func (c *Client) Exec(ctx context.Context, id string, request ExecRequest, progress Progress) (Result, error) {
	return c.execute(ctx, sandboxPath(id)+"/exec", request, progress)
}

// PutFile writes an executable file. The path is in /tmp, or relative to it.
func (c *Client) PutFile(ctx context.Context, id, path string, content []byte) error {
	_, err := readAll(c.open(ctx, http.MethodPut, filePath(id, path), bytesHeader, bytes.NewReader(content)))
	return err
}

// GetFile reads a regular file, by a path as for PutFile.
func (c *Client) GetFile(ctx context.Context, id, path string) ([]byte, error) {
	return readAll(c.open(ctx, http.MethodGet, filePath(id, path), nil, nil))
}

// Destroy ends a sandbox, and any command in it.
func (c *Client) Destroy(ctx context.Context, id string) error {
	_, err := readAll(c.open(ctx, http.MethodDelete, sandboxPath(id), nil, nil))
	return err
}

func sandboxPath(id string) string { return "/sandboxes/" + url.PathEscape(id) }

func filePath(id, path string) string { return sandboxPath(id) + "/file?path=" + url.QueryEscape(path) }
