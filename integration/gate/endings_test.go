package gate

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// testServer hands each connection to the test, whether it comes directly, as a mock's or through a proxy's tunnel.
type testServer struct {
	t        *testing.T
	port     int
	onNode   net.Addr
	proxy    net.Addr
	accepted chan *net.TCPConn
}

// The names that lead to a testServer by each route.
var routes = []string{"direct.internal", "mock.example", "proxied.example"}

func newTestServer(t *testing.T) *testServer {
	s := &testServer{t: t, accepted: make(chan *net.TCPConn, 2048)}
	outside.SetName("direct.internal", rig.Server4)
	check.NoError(t, outside.Do(func() error {
		listener, err := net.Listen("tcp", ":0")
		if err == nil {
			s.port = s.serve(listener, func(net.Conn) {}).(*net.TCPAddr).Port
		}
		return err
	}))
	s.onNode = s.serve(check.Must(net.Listen("tcp", "127.0.0.1:0"))(t), func(net.Conn) {})
	s.proxy = s.serve(check.Must(net.Listen("tcp", "127.0.0.1:0"))(t), func(conn net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	})
	return s
}

func (s *testServer) serve(listener net.Listener, greet func(net.Conn)) net.Addr {
	s.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.SetDeadline(time.Now().Add(rig.Patience()))
			greet(conn)
			s.accepted <- conn.(*net.TCPConn)
		}
	}()
	return listener.Addr()
}

func (s *testServer) profile() string {
	return fmt.Sprintf(`[profiles.default.network]
		allow = ["direct.internal:%[1]d", "proxied.example:%[1]d"]
		mocks = { "mock.example:%[1]d" = %[2]q }
		proxy = "http://%[3]s"`, s.port, s.onNode.String(), s.proxy)
}

func (s *testServer) at(host string) string { return net.JoinHostPort(host, strconv.Itoa(s.port)) }

func (s *testServer) accept(t *testing.T) *net.TCPConn {
	t.Helper()
	select {
	case conn := <-s.accepted:
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	case <-time.After(rig.Patience()):
		t.Fatal("no connection reached the server")
		return nil
	}
}

// connect returns both ends of a connection from a container, over which a byte has passed.
func (s *testServer) connect(t *testing.T, c *container, host string) (client, server *net.TCPConn) {
	t.Helper()
	client = check.Must(c.dial(s.at(host)))(t)
	server = s.accept(t)
	check.Must(client.Write([]byte{0}))(t)
	check.Must(server.Read(make([]byte, 1)))(t)
	return client, server
}

// ending reads all that is left, and says how much that was and how it ended.
func ending(conn io.Reader) string {
	size, err := io.Copy(io.Discard, struct{ io.Reader }{conn})
	switch {
	case err == nil:
		return fmt.Sprint(size, " bytes and EOF")
	case errors.Is(err, syscall.ECONNRESET):
		return fmt.Sprint(size, " bytes and a reset")
	}
	return fmt.Sprint(size, " bytes and ", err)
}

// resetWhenSent resets a connection once its peer's kernel has all that was written.
func resetWhenSent(conn *net.TCPConn) {
	raw, _ := conn.SyscallConn()
	for unsent := 1; unsent > 0; time.Sleep(time.Millisecond) {
		unsent = 0
		_ = raw.Control(func(fd uintptr) { unsent, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) })
	}
	_ = conn.SetLinger(0)
	_ = conn.Close()
}

// slowReader keeps a relay's buffers full until the end.
type slowReader struct{ io.Reader }

func (r slowReader) Read(buffer []byte) (int, error) {
	time.Sleep(100 * time.Microsecond)
	return r.Reader.Read(buffer)
}

func TestAConnectionEndsAsItsPeerEndedIt(t *testing.T) {
	const size = 1 << 20
	s := newTestServer(t)
	c, control := start(t, s.profile()), start(t, "", underRunc)
	ends := map[string]func(t *testing.T, near, far *net.TCPConn){
		"a reset": func(t *testing.T, near, far *net.TCPConn) {
			go func() {
				_, _ = near.Write(make([]byte, size))
				resetWhenSent(near)
			}()
			check.Equal(t, "the end", ending(slowReader{far}), fmt.Sprint(size, " bytes and a reset"))
		},
		"a close": func(t *testing.T, near, far *net.TCPConn) {
			go func() {
				_, _ = near.Write(make([]byte, size))
				_ = near.Close()
			}()
			check.Equal(t, "the end", ending(slowReader{far}), fmt.Sprint(size, " bytes and EOF"))
		},
		"a half-close": func(t *testing.T, near, far *net.TCPConn) {
			check.NoError(t, near.CloseWrite())
			check.Equal(t, "the first end", ending(far), "0 bytes and EOF")
			go func() {
				_, _ = far.Write(make([]byte, size))
				_ = far.Close()
			}()
			check.Equal(t, "the second end", ending(near), fmt.Sprint(size, " bytes and EOF"))
		},
		"a close while the peer writes": func(t *testing.T, near, far *net.TCPConn) {
			check.NoError(t, near.Close())
			_, err := io.Copy(far, io.LimitReader(zeros{}, 1<<30))
			if !errors.Is(err, syscall.EPIPE) && !errors.Is(err, syscall.ECONNRESET) {
				t.Errorf("the write ended with %v", err)
			}
		},
	}
	for route, from := range map[string]*container{rig.Server4: control, routes[0]: c, routes[1]: c, routes[2]: c} {
		for name, end := range ends {
			t.Run(route+"/"+name, func(t *testing.T) {
				client, server := s.connect(t, from, route)
				end(t, client, server)
				client, server = s.connect(t, from, route)
				end(t, server, client)
			})
		}
	}
}

type zeros struct{}

func (zeros) Read(buffer []byte) (int, error) {
	clear(buffer)
	return len(buffer), nil
}

func TestATransferThatIsCutShortIsReset(t *testing.T) {
	s := newTestServer(t)
	for _, cut := range []struct {
		name, why string
		do        func(*testing.T, *container)
	}{
		{"the gate dies", "the gate ended: signal: killed", func(t *testing.T, c *container) {
			check.NoError(t, syscall.Kill(check.Must(strconv.Atoi(c.gates()[0]))(t), syscall.SIGKILL))
		}},
		{"an earlier monitor's gate dies", "the gate ended", func(t *testing.T, c *container) {
			signalMonitor(t, syscall.SIGKILL)
			check.NoError(t, syscall.Kill(check.Must(strconv.Atoi(c.gates()[0]))(t), syscall.SIGKILL))
		}},
	} {
		t.Run(cut.name, func(t *testing.T) {
			c, open := start(t, s.profile()), map[string]io.Reader{}
			for _, route := range routes {
				open["the client of "+route], open["the server at "+route] = s.connect(t, c, route)
			}
			cut.do(t, c)
			for name, conn := range open {
				check.Equal(t, name, ending(conn), "0 bytes and a reset")
			}
			s.connect(t, c, routes[1])
			c.denial(cut.why)
		})
	}
}

func TestAPortThatIsRefusedGivesAnError(t *testing.T) {
	c := start(t, `network.allow = ["shut.example:81"]
		network.mocks = { "mock.example:81" = "127.0.0.1:81", "mock.example:80" = "127.0.0.1:81" }`)
	for _, address := range []string{"shut.example:81", "mock.example:81", "mock.example:80"} {
		check.Equal(t, address, c.say(address), "ECONNREFUSED")
	}
}

func TestWhatAContainerSendsLastArrives(t *testing.T) {
	s := newTestServer(t)
	for _, route := range routes {
		c := start(t, s.profile())
		client, server := s.connect(t, c, route)
		gate := check.Must(strconv.Atoi(c.gates()[0]))(t)
		check.NoError(t, syscall.Kill(gate, syscall.SIGSTOP))
		check.Must(client.Write(make([]byte, 50_000)))(t)
		check.NoError(t, client.Close())
		check.OK(t, hardened("kill", c.id, "KILL"))
		check.Eventually(t, `"stopped"`, func() string { return hardened("state", c.id).Stdout })
		_ = syscall.Kill(gate, syscall.SIGCONT)
		check.Equal(t, route, ending(server), "50000 bytes and EOF")
	}
}

func TestPlainHTTPPassesByteForByte(t *testing.T) {
	s := newTestServer(t)
	c := start(t, s.profile())
	for _, route := range routes {
		client := check.Must(c.dial(s.at(route)))(t)
		server := s.accept(t)
		passes := func(to, from *net.TCPConn, text string) {
			t.Helper()
			text = strings.ReplaceAll(text, "HOST", s.at(route))
			check.Must(io.WriteString(from, text))(t)
			heard := make([]byte, len(text))
			check.Must(io.ReadAtLeast(to, heard, 1+bytes.LastIndexByte([]byte(text), '\n')))(t)
			check.Equal(t, route, string(heard), text)
		}
		passes(server, client, "POST /a|b?{c} HTTP/1.1\r\nz-last: 1\r\nhost: HOST\r\n"+
			"Keep-Alive: 5\r\ncontent-length: 2\r\n\r\na\n")
		passes(client, server, "HTTP/1.1 200 Fine\r\nx-lower: 1\r\ncontent-length: 0\r\n\r\n")
		passes(server, client, "PUT / HTTP/1.1\r\nHost: HOST\r\nTransfer-Encoding: chunked\r\n\r\n"+
			"1;x=y\r\na\r\n0A\r\n0123456789\r\n0\r\nsum: 1\r\n\r\n")
		passes(client, server, "HTTP/1.0 200 OK\r\n\r\nuntil the end\n")
		resetWhenSent(server)
		check.Equal(t, route, ending(client), "0 bytes and a reset")
	}
}
