package gate

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"hardened/hooks/internal/egress/tcprelay"
	"io"
	"net"
	"net/http"
	"sync"
	"syscall"
)

// serveHTTP reads the flow's requests one by one, after ending its TLS if it has any.
// It returns when the client has gone.
func (f *flow) serveHTTP(ctx context.Context, head []byte, kind protocol) {
	from := io.MultiReader(bytes.NewReader(bytes.TrimLeft(head, "\r\n")), f.client)
	client := &clientConn{TCPConn: f.client, flow: f, from: from, closed: make(chan struct{})}
	defer context.AfterFunc(ctx, func() {
		tcprelay.Reset(f.client)
		_ = client.Close()
	})()
	conn := net.Conn(client)
	upstream := f.newTransport(ctx, kind, largeWindow)
	smallUpstream := f.newTransport(ctx, kind, smallWindow)
	smallUpstream.Protocols = upstream.Protocols // which the handshake narrows
	window, release := takeWindow(f.gate.largeUploads)
	defer release()
	greeted := &handshake{flow: f, upstream: upstream}
	defer greeted.recordRejection()
	if kind == protocolTLS {
		config := &tls.Config{NextProtos: []string{"h2", "http/1.1"}, GetCertificate: greeted.certificate}
		conn = tls.Server(client, config)
	}
	server := &http.Server{
		Handler:   &exchange{flow: f, lifetime: ctx, upstream: upstream, smallUpstream: smallUpstream},
		Protocols: new(http.Protocols), ConnState: greeted.observe,
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: greetingTimeout, DisableGeneralOptionsHandler: true,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: maxStreams, MaxReadFrameSize: 16 << 10,
			MaxReceiveBufferPerConnection: window, MaxReceiveBufferPerStream: window,
		},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(kind == protocolTLS)
	server.Protocols.SetUnencryptedHTTP2(kind == protocolHTTP2)
	_ = server.Serve(&singleListener{conn: conn, address: f.client.LocalAddr(), closed: client.closed})
}

// clientConn gives back what was sniffed, and tells when it is closed, which the server does not after an upgrade.
type clientConn struct {
	*net.TCPConn
	flow   *flow
	from   io.Reader
	once   sync.Once
	closed chan struct{}
}

func (c *clientConn) Read(buffer []byte) (int, error) {
	size, err := c.from.Read(buffer)
	if errors.Is(err, syscall.ECONNRESET) {
		c.flow.isClientReset.Store(true)
	}
	return size, err
}

func (c *clientConn) WriteTo(to io.Writer) (int64, error) {
	return io.Copy(to, struct{ io.Reader }{c})
}

func (c *clientConn) Close() error {
	defer c.once.Do(func() { close(c.closed) })
	if c.flow.isServerReset.Load() {
		c.flow.resetClient()
	} else {
		tcprelay.Close(c.TCPConn)
	}
	return nil
}

// resetClient comes after the last of what the server sent.
func (f *flow) resetClient() {
	tcprelay.Flush(f.client)
	tcprelay.Reset(f.client)
}

// singleListener is a listener with one connection.
type singleListener struct {
	conn    net.Conn
	address net.Addr
	closed  chan struct{}
}

func (l *singleListener) Accept() (conn net.Conn, err error) {
	conn, l.conn = l.conn, nil
	if conn != nil {
		return conn, nil
	}
	<-l.closed
	return nil, net.ErrClosed
}

func (l *singleListener) Addr() net.Addr { return l.address }
func (*singleListener) Close() error     { return nil }
