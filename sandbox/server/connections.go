package server

import (
	"context"
	"crypto/tls"
	"hardened/sandbox/internal/access"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// tokenGrace is how long a connection has to show a token before it may be closed to make room.
const tokenGrace = time.Second

// boundedListener bounds the connections to one address. Those that have shown no token give way to new ones.
type boundedListener struct {
	net.Listener
	// most bounds the connections that have carried no stream, and mostStreaming those that have.
	most, mostStreaming int
	closed              chan struct{}
	markClosed          func()
	freed               chan struct{}

	mu               sync.Mutex
	count, streaming int
	// unknown has each source's connections that have shown no token, the oldest first.
	unknown map[netip.Prefix][]*connection
}

func bound(listener net.Listener, most, mostStreaming int) *boundedListener {
	closed := make(chan struct{})
	return &boundedListener{
		Listener: listener, most: most, mostStreaming: mostStreaming,
		closed: closed, markClosed: sync.OnceFunc(func() { close(closed) }), freed: make(chan struct{}, 1),
		unknown: map[netip.Prefix][]*connection{},
	}
}

func (l *boundedListener) Close() error {
	l.markClosed()
	return l.Listener.Close()
}

// Accept holds one connection more than the bound, unanswered, until there is room for it.
func (l *boundedListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &connection{duplex: accepted.(duplex), listener: l, source: sourceOf(accepted)}
	for {
		isAdmitted, spare := l.admit(c)
		if isAdmitted {
			return c, nil
		}
		if spare != nil {
			_ = spare.Close()
		}
		select {
		case <-l.freed:
		case <-time.After(tokenGrace / 4):
		case <-l.closed:
			_ = accepted.Close()
			return nil, net.ErrClosed
		}
	}
}

// sourceOf is not valid for a Unix socket's. One host often has a whole /64 of IPv6.
func sourceOf(conn net.Conn) (source netip.Prefix) {
	if remote, isTCP := conn.RemoteAddr().(*net.TCPAddr); isTCP {
		address := remote.AddrPort().Addr().Unmap()
		source, _ = address.Prefix(min(address.BitLen(), 64))
	}
	return source
}

// admit may name a connection to close, if there is no room.
func (l *boundedListener) admit(c *connection) (isAdmitted bool, spare *connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count >= l.most {
		return false, l.spare()
	}
	l.count++
	c.since = time.Now()
	if c.source.IsValid() {
		l.unknown[c.source] = append(l.unknown[c.source], c)
	}
	return true, nil
}

// spare is the oldest of the source that has the most with no token. A source that has many gets no grace.
func (l *boundedListener) spare() *connection {
	var largest []*connection
	for _, own := range l.unknown {
		if len(own) > len(largest) && (len(own) > l.most/4 || time.Since(own[0].since) > tokenGrace) {
			largest = own
		}
	}
	if largest == nil {
		return nil
	}
	return largest[0]
}

type duplex interface {
	net.Conn
	CloseWrite() error
}

// connection has its other fields under its listener's lock.
type connection struct {
	duplex
	listener *boundedListener
	source   netip.Prefix

	since                 time.Time
	isStreaming, isClosed bool
}

// withNotices lets a connection hear what becomes of its requests.
func withNotices(ctx context.Context, conn net.Conn) context.Context {
	if secured, isTLS := conn.(*tls.Conn); isTLS {
		conn = secured.NetConn()
	}
	c := conn.(*connection)
	return access.OnStream(access.OnKnown(ctx, c.becomeKnown), c.becomeStreaming)
}

func (c *connection) becomeKnown() {
	l := c.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unknown[c.source] = slices.DeleteFunc(l.unknown[c.source], func(other *connection) bool { return other == c })
	if len(l.unknown[c.source]) == 0 {
		delete(l.unknown, c.source)
	}
}

// becomeStreaming is for the rest of the connection's life, so that the end of many streams fills no address.
func (c *connection) becomeStreaming() {
	c.becomeKnown()
	l := c.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if !c.isStreaming && !c.isClosed && l.streaming < l.mostStreaming {
		c.isStreaming = true
		l.streaming++
		l.free()
	}
}

func (c *connection) Close() error {
	c.becomeKnown()
	l := c.listener
	l.mu.Lock()
	switch {
	case c.isClosed:
	case c.isStreaming:
		l.streaming--
	default:
		l.free()
	}
	c.isClosed = true
	l.mu.Unlock()
	return c.duplex.Close()
}

// free needs the lock.
func (l *boundedListener) free() {
	l.count--
	select {
	case l.freed <- struct{}{}:
	default:
	}
}
