package server

import (
	"context"
	"crypto/tls"
	"hardened/internal/plaintext"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/api"
	"hardened/sandbox/internal/certificate"
	"hardened/sandbox/internal/e2b"
	"hardened/sandbox/internal/frontapi"
	"hardened/sandbox/internal/ports"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/time/rate"
)

const (
	// connectionsPerRequest leaves room, at each address, for those that are idle or are being refused.
	connectionsPerRequest = 8
	maxHeaderSize         = 16 << 10
	// An HTTP/2 connection has room for several bodies, so that one which is not read holds up no other.
	bodyWindow, connectionWindow = 512 << 10, 3 << 20
	// stopTimeout is for the last answers, after their programs have been ended.
	stopTimeout = 2 * time.Second
)

// settings are all that the process which answers requests must know.
type settings struct {
	Hosts          []string
	Quota          access.Quota
	Ports          ports.Domain
	TCP            []netip.AddrPort
	HasE2B, HasTLS bool
}

func (s settings) handler(root frontapi.Root) http.Handler {
	quotas := access.NewQuotas(root.Backend, s.Quota)
	quotas.Lasting = root.Lasting
	quotas.Tokens = &access.Tokens{TokenSource: root.Tokens}
	quotas.Node = root.Node
	handler := api.New(quotas, quotas.Tokens, s.Hosts, ports.Door{Domain: s.Ports, Addresses: s.TCP, HasTLS: s.HasTLS})
	if s.HasE2B {
		handler = e2b.Wrap(handler, quotas, s.Ports)
	}
	return ports.Wrap(handler, quotas, s.Ports)
}

// serve answers until the context ends, or a listener fails.
func (s settings) serve(ctx context.Context, listeners []net.Listener, root frontapi.Root) (err error) {
	server := standardTimeouts.server(s.handler(root))
	server.MaxHeaderBytes = maxHeaderSize
	server.HTTP2.MaxReceiveBufferPerStream = bodyWindow
	server.HTTP2.MaxReceiveBufferPerConnection = connectionWindow
	server.BaseContext = func(net.Listener) context.Context { return ctx }
	server.ConnContext = withNotices
	server.ErrorLog = log.New(sparingLog{rate.NewLimiter(rate.Every(10*time.Second), 10)}, "", 0)
	var secure *tls.Config
	if s.HasTLS {
		follower, err := certificate.Follow(root.Certificate)
		if err != nil {
			return err
		}
		secure = follower.Config()
	}
	failed := make(chan error, len(listeners))
	for _, listener := range listeners {
		listener = bound(listener, connectionsPerRequest*s.Quota.AllRequests(), s.Quota.AllStreams())
		if secure != nil && isTCP(listener) {
			listener = tls.NewListener(listener, secure)
		}
		go func() { failed <- server.Serve(listener) }()
	}
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	stop(server)
	return err
}

func isTCP(listener net.Listener) bool { return listener.Addr().Network() == "tcp" }

func stop(server *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close()
	}
}

// sparingLog is for net/http's complaints, which anyone can cause with a failed handshake.
type sparingLog struct{ *rate.Limiter }

func (l sparingLog) Write(line []byte) (int, error) {
	if l.Allow() {
		logrus.Warn(plaintext.Line(strings.TrimSpace(string(line))))
	}
	return len(line), nil
}
