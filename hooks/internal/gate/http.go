package gate

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
)

// serveHTTP reads the flow's requests one by one, after ending its TLS if it has any. It returns when the client has gone.
func (f *flow) serveHTTP(ctx context.Context, head []byte, kind protocol) {
	client := &lastingConn{TCPConn: f.client, from: io.MultiReader(bytes.NewReader(bytes.TrimLeft(head, "\r\n")), f.client), closed: make(chan struct{})}
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	conn, upstream := net.Conn(client), f.newTransport(ctx, kind)
	greeted := &handshake{flow: f, upstream: upstream}
	defer greeted.recordRejection()
	if kind == protocolTLS {
		conn = tls.Server(client, greeted.config())
	}
	server := &http.Server{
		Handler: &exchange{flow: f, lifetime: ctx, upstream: upstream}, Protocols: new(http.Protocols), ConnState: greeted.observe,
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: greetingTime, DisableGeneralOptionsHandler: true,
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: maxStreams, MaxReadFrameSize: 16 << 10},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(kind == protocolTLS)
	server.Protocols.SetUnencryptedHTTP2(kind == protocolHTTP2)
	_ = server.Serve(&onlyConn{conn: conn, address: f.client.LocalAddr(), closed: client.closed})
}

// lastingConn gives back what was sniffed, and tells when it is closed, which the server does not after an upgrade.
type lastingConn struct {
	*net.TCPConn
	from   io.Reader
	once   sync.Once
	closed chan struct{}
}

func (c *lastingConn) Read(buffer []byte) (int, error)     { return c.from.Read(buffer) }
func (c *lastingConn) WriteTo(to io.Writer) (int64, error) { return io.Copy(to, c.from) }

func (c *lastingConn) Close() error {
	defer c.once.Do(func() { close(c.closed) })
	return c.TCPConn.Close()
}

// onlyConn is a listener with one connection.
type onlyConn struct {
	conn    net.Conn
	address net.Addr
	closed  chan struct{}
}

func (l *onlyConn) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn != nil {
		return conn, nil
	}
	<-l.closed
	return nil, net.ErrClosed
}

func (l *onlyConn) Addr() net.Addr { return l.address }
func (*onlyConn) Close() error     { return nil }
