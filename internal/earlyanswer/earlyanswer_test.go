package earlyanswer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// client is a connection to a proxy before a server.
type client struct {
	net.Conn
	*testing.T
	answers *bufio.Reader
}

// dial gives the proxy's connections to the server through wrap.
func dial(t *testing.T, wrap func(net.Conn) net.Conn, app http.HandlerFunc) client {
	server := httptest.NewServer(app)
	t.Cleanup(server.Close)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Listener.Addr().String()})
	proxy.FlushInterval = -1
	proxy.Transport = &http.Transport{DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := net.Dial(network, address)
		return &Conn{Conn: wrap(conn)}, err
	}}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { Serve(proxy, w, r) }))
	t.Cleanup(front.Close)
	conn, err := net.Dial("tcp", front.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	return client{conn, t, bufio.NewReader(conn)}
}

func unchanged(conn net.Conn) net.Conn { return conn }

// post sends the first part of a body, and waits for the answer's header.
func (c client) post(size int, first string) *http.Response {
	c.Helper()
	fmt.Fprintf(c, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s", size, first)
	answer, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		c.Fatal(err)
	}
	return answer
}

func (c client) expect(answer *http.Response, want string, isLast bool) {
	c.Helper()
	defer answer.Body.Close()
	if got, err := io.ReadAll(answer.Body); string(got) != want || err != nil || answer.Close != isLast {
		c.Errorf("got %q, %v, last: %t; want %q, last: %t", got, err, answer.Close, want, isLast)
	}
}

func TestAServerAnswersWhileItReads(t *testing.T) {
	c := dial(t, unchanged, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		_ = http.NewResponseController(w).Flush()
		_, _ = io.Copy(w, r.Body)
	})
	answer := c.post(4, "ab") //nolint:bodyclose // expect does
	fmt.Fprint(c, "cd")
	c.expect(answer, "abcd", true)
}

func TestAConnectionIsKeptAfterABodyThatWasRead(t *testing.T) {
	c := dial(t, unchanged, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	for size := range 200 {
		body := strings.Repeat("a", size)
		c.expect(c.post(size, body), body, false) //nolint:bodyclose // expect does
	}
}

// waiting holds back all of an answer but its header until a write has failed, and the transport has had its say.
type waiting struct {
	net.Conn
	reads  int
	failed chan struct{}
}

func (w *waiting) Write(buffer []byte) (int, error) {
	size, err := w.Conn.Write(buffer)
	if err != nil {
		select {
		case w.failed <- struct{}{}:
		default:
		}
	}
	return size, err
}

const refusal = "HTTP/1.1 413 \r\nContent-Length: 9\r\n\r\n"

func (w *waiting) Read(buffer []byte) (int, error) {
	if w.reads++; w.reads == 1 {
		return io.ReadFull(w.Conn, buffer[:len(refusal)])
	}
	if w.reads == 2 {
		<-w.failed
		time.Sleep(50 * time.Millisecond)
	}
	return w.Conn.Read(buffer)
}

func TestAServerAnswersAndHangsUpWithoutReading(t *testing.T) {
	wrap := func(conn net.Conn) net.Conn { return &waiting{Conn: conn, failed: make(chan struct{}, 1)} }
	c := dial(t, wrap, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(conn, refusal+"too large")
		conn.Close()
	})
	const size = 16 << 20
	answer := c.post(size, "a") //nolint:bodyclose // expect does
	go fmt.Fprint(c, strings.Repeat("a", size-1))
	c.expect(answer, "too large", true)
}

func TestAResetThatAWriteMeetsIsNoEndOfTheAnswer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_ = conn.(*net.TCPConn).SetLinger(0)
		conn.Close()
	}))
	defer server.Close()
	plain, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	conn := &Conn{Conn: plain}
	defer conn.Close()
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: a\r\n\r\n", strings.Repeat("a", 16<<20))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("got %v", err)
	}
}

func TestAClientThatOnlyWritesLearnsThatAnUpgradedServerHasGone(t *testing.T) {
	c := dial(t, unchanged, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(conn, "HTTP/1.1 101 \r\nConnection: Upgrade\r\nUpgrade: other\r\n\r\n")
		conn.Close()
	})
	fmt.Fprint(c, "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: other\r\n\r\n")
	if answer, err := io.ReadAll(c); !strings.Contains(string(answer), "101") || err != nil {
		t.Fatalf("got %q, %v", answer, err)
	}
	var err error
	for err == nil {
		_, err = fmt.Fprint(c, "more")
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("every write succeeded")
	}
}
