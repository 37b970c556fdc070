package gate

import (
	"bytes"
	"crypto/tls"
	"errors"
	"hardened/hooks/internal/egress/tcprelay"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// protocol is what a client's first bytes look like.
type protocol int

const (
	undecided protocol = iota
	opaque
	protocolTLS
	protocolHTTP1
	protocolHTTP2
	protocolSSH
)

const (
	maxGreetingSize = 64 << 10
	// decisiveSize has room for a line break, any common method and a space.
	decisiveSize = 16
)

var commonMethods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
	http.MethodOptions, http.MethodConnect, http.MethodTrace, "PRI",
}

// classify is undecided if more bytes could change its mind.
func classify(head []byte) protocol {
	const handshake, version3 = 22, 3
	line, _, isWhole := strings.Cut(strings.TrimLeft(string(head), "\r\n"), "\n") // servers skip empty lines
	words := strings.Fields(line)
	switch {
	case len(head) == 1 && head[0] == handshake:
		return undecided
	case len(head) > 1 && head[0] == handshake && head[1] == version3:
		return protocolTLS
	case isWhole && len(words) > 2 && words[0] == "PRI" && words[2] == "HTTP/2.0":
		return protocolHTTP2
	case isWhole && len(words) > 2 && strings.HasPrefix(strings.ToUpper(words[len(words)-1]), "HTTP/"):
		return protocolHTTP1
	case isWhole && strings.HasPrefix(line, "SSH-"):
		return protocolSSH
	case !isWhole && slices.ContainsFunc(commonMethods, func(method string) bool {
		return strings.HasPrefix(method+" ", line) || strings.HasPrefix(line, method+" ")
	}):
		return undecided
	}
	return opaque
}

// greeting reads from a client, and keeps what it has read for whoever serves the client next.
type greeting struct {
	net.Conn
	head []byte
}

func (g *greeting) Read(buffer []byte) (int, error) {
	if len(g.head) >= maxGreetingSize {
		return 0, errors.New("the greeting is too long")
	}
	size, err := g.Conn.Read(buffer)
	g.head = append(g.head, buffer[:size]...)
	return size, err
}

// sniff reads until the protocol is plain. Where only known protocols pass, that is always at the end of a line.
func (g *greeting) sniff(isStrict bool) (protocol, error) {
	skipped := 0
	isStillText := true
	for buffer := make([]byte, 4<<10); ; {
		size, err := g.Read(buffer)
		if err != nil {
			return undecided, err
		}
		isBinary := func(r rune) bool { return r != '\r' && (r < ' ' || r > '~') }
		isStillText = isStillText && !bytes.ContainsFunc(buffer[:size], isBinary)
		// A client may send a byte at a time, so go over nothing again that cannot matter: empty
		// lines but for one, and all but the start of a line that has not ended.
		skipped = max(len(g.head)-len(bytes.TrimLeft(g.head[skipped:], "\r\n"))-1, 0)
		decisive := g.head[skipped:]
		if !bytes.Contains(buffer[:size], []byte("\n")) {
			decisive = decisive[:min(len(decisive), decisiveSize)]
		}
		kind := classify(decisive)
		if kind != undecided && (kind != opaque || !isStrict || !isStillText) {
			return kind, nil
		}
	}
}

// serverName has crypto/tls read a ClientHello, across any number of segments and records, and stops it there.
func (g *greeting) serverName() (string, error) {
	var name *string
	listener := &muteConn{Conn: g.Conn, from: io.MultiReader(bytes.NewReader(g.head), g)}
	err := tls.Server(listener, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name = &hello.ServerName
		return nil, io.EOF
	}}).Handshake()
	if name == nil {
		return "", err
	}
	return *name, nil
}

// muteConn is a connection on which nothing is answered.
type muteConn struct {
	net.Conn
	from io.Reader
}

func (o *muteConn) Read(buffer []byte) (int, error) { return o.from.Read(buffer) }
func (*muteConn) Write(data []byte) (int, error)    { return len(data), nil }

// serverSpeaksFirst waits for either side.
func serverSpeaksFirst(client, server *net.TCPConn) bool {
	interrupt := func(conn *net.TCPConn) { _ = conn.SetReadDeadline(time.Unix(1, 0)) }
	var (
		watch           sync.WaitGroup
		hasServerSpoken bool
	)
	watch.Go(func() {
		hasServerSpoken = tcprelay.AwaitReadable(server)
		interrupt(client)
	})
	hasClientSpoken := tcprelay.AwaitReadable(client)
	interrupt(server)
	watch.Wait()
	_ = client.SetReadDeadline(time.Time{})
	_ = server.SetReadDeadline(time.Time{})
	return hasServerSpoken && !hasClientSpoken
}
