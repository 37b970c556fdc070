package gate

import (
	"context"
	"crypto/tls"
	"errors"
	"hardened/hooks/internal/egress/broker"
	"hardened/hooks/internal/egress/tcprelay"
	"hardened/internal/earlyanswer"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"
)

// maxStreams is how many requests one HTTP/2 connection may have open.
const maxStreams = 100

// newTransport gives a flow connections of its own, which end with its context.
func (f *flow) newTransport(lifetime context.Context, kind protocol, window int) *http.Transport {
	transport := &http.Transport{
		TLSClientConfig:        &tls.Config{RootCAs: f.gate.roots},
		TLSHandshakeTimeout:    greetingTimeout,
		ExpectContinueTimeout:  time.Second,
		MaxResponseHeaderBytes: 4 * maxHeaderBytes,
		MaxConnsPerHost:        maxStreams,
		IdleConnTimeout:        5 * time.Minute,
		Protocols:              new(http.Protocols),
		DisableCompression:     true,
		HTTP2:                  &http.HTTP2Config{MaxReceiveBufferPerStream: window, MaxReadFrameSize: 16 << 10},
	}
	transport.Protocols.SetHTTP1(kind != protocolHTTP2)
	transport.Protocols.SetHTTP2(kind == protocolTLS)
	transport.Protocols.SetUnencryptedHTTP2(kind == protocolHTTP2)

	dial := f.dial
	if kind == protocolHTTP1 && f.isProxiedInPlain() {
		transport.Proxy = f.gate.proxyURL
		dial = func(context.Context) (*net.TCPConn, error) {
			return f.gate.dialNode(f.gate.egress.Load().Proxy.Address)
		}
	}
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		f.dropEarlyIfEnded()
		server, err := dial(lifetime)
		f.isServerReset.Store(err != nil)
		if err != nil {
			return nil, err
		}
		unbind := context.AfterFunc(lifetime, func() { f.closeServer(server) })
		return &serverConn{&earlyanswer.Conn{Conn: server}, server, f, unbind}, nil
	}
	return transport
}

type serverConn struct {
	*earlyanswer.Conn
	socket *net.TCPConn
	flow   *flow
	unbind func() bool
}

func (c *serverConn) Read(buffer []byte) (int, error) {
	size, err := c.Conn.Read(buffer)
	if errors.Is(err, syscall.ECONNRESET) {
		c.flow.isServerReset.Store(true)
	}
	return size, err
}

func (c *serverConn) Close() error {
	c.unbind()
	c.flow.closeServer(c.socket)
	return nil
}

func (f *flow) closeServer(server *net.TCPConn) {
	if f.isClientReset.Load() {
		tcprelay.Reset(server)
	} else {
		tcprelay.Close(server)
	}
}

// isProxiedInPlain reports whether the proxy gets the requests themselves. Proxies commonly refuse a tunnel to port 80.
func (f *flow) isProxiedInPlain() bool {
	const httpPort = 80
	_, isMocked := f.gate.mockFor(f.host(), f.port)
	return f.port == httpPort && f.host() != "" && f.gate.egress.Load().IsProxied(f.host()) && !isMocked
}

func (g *gate) proxyURL(*http.Request) (*url.URL, error) {
	proxy := &url.URL{Scheme: "http", Host: g.egress.Load().Proxy.Address}
	login, err := g.proxyLogin()
	if user, password, ok := strings.Cut(login, ":"); ok {
		proxy.User = url.UserPassword(user, password)
	}
	return proxy, err
}

// hideProxyLogin is for a proxy whose error page quotes the request.
func (f *flow) hideProxyLogin(response *http.Response) error {
	if response.StatusCode < http.StatusBadRequest || !f.isProxiedInPlain() {
		return nil
	}
	login, err := f.gate.proxyLogin()
	if login != "" {
		broker.NewMask(login, strings.TrimPrefix(basic(login), "Basic ")).Response(response)
	}
	return err
}
