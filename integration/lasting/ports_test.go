package lasting

import (
	"bufio"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// portServer says what it was asked, or else echoes one line of an upgraded connection.
const portServer = `
import http.server, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.headers["Upgrade"]:
            return self.wfile.write(f"HTTP/1.1 200 \r\n\r\n{sys.argv[1]} {self.path}\n{self.headers}".encode())
        self.wfile.write(b"HTTP/1.1 101 \r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
        self.wfile.write(self.rfile.readline())
http.server.ThreadingHTTPServer(("127.0.0.1", 3000), Handler).serve_forever()
`

func servePort(t *testing.T, sandbox *client.Lasting, name string) client.Port {
	t.Helper()
	check.Must(sandbox.Background(t.Context(), client.Command{Args: []string{"python3", "-c", portServer, name}}))(t)
	port := check.Must(sandbox.Port(t.Context(), 3000))(t)
	check.Eventually(t, "200 "+name, func() string { return fetchPort(t, port) })
	return port
}

// requestPort sends the port's host to the service's own address, so that no name is looked up.
func requestPort(t *testing.T, port client.Port) *http.Request {
	request := check.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, service.URL+"/v1/lasting", nil))(t)
	request.Host = check.Must(url.Parse(port.URL))(t).Host
	request.Header.Set("Hardened-Port-Token", port.Token)
	return request
}

func fetchPort(t *testing.T, port client.Port) string {
	t.Helper()
	answer, err := http.DefaultClient.Do(requestPort(t, port))
	check.NoError(t, err)
	defer answer.Body.Close()
	return fmt.Sprintf("%d %s", answer.StatusCode, check.Must(io.ReadAll(answer.Body))(t))
}

func TestPorts(t *testing.T) {
	for _, profile := range []string{"workspace", "agent-gvisor"} {
		t.Run(profile, func(t *testing.T) {
			sandbox := create(t, client.Spec{Profile: profile})
			port := servePort(t, sandbox, "first")
			page := fetchPort(t, port)
			check.Contains(t, page, "200 first /v1/lasting", "Host: localhost:3000")
			check.Equal(t, "the token has reached the sandbox", strings.Contains(page, port.Token), false)

			request := requestPort(t, port)
			request.Header.Set("Connection", "Upgrade")
			request.Header.Set("Upgrade", "websocket")
			upgraded, err := http.DefaultClient.Do(request)
			check.NoError(t, err)
			defer upgraded.Body.Close()
			check.Equal(t, "status", upgraded.StatusCode, http.StatusSwitchingProtocols)
			fmt.Fprintln(upgraded.Body.(io.Writer), "ping")
			check.Equal(t, "echo", check.Must(bufio.NewReader(upgraded.Body).ReadString('\n'))(t), "ping\n")

			// The service listens at this port, outside.
			check.Contains(t, fetchPort(t, check.Must(sandbox.Port(t.Context(), 8080))(t)), "502 ", "port 8080")
			check.Must(sandbox.Pause(t.Context()))(t)
			check.Contains(t, fetchPort(t, port), "409 ", "paused")
			check.Must(sandbox.Resume(t.Context()))(t)
			check.Contains(t, fetchPort(t, port), "200 first")
			check.NoError(t, sandbox.Kill(t.Context()))
			check.Contains(t, fetchPort(t, port), "409 ", "ended")
		})
	}
}

func TestAPortsTokenOpensOneSandbox(t *testing.T) {
	first := servePort(t, create(t, client.Spec{}), "first")
	second := servePort(t, createAs(t, clientOf(t, bob), client.Spec{}), "second")
	check.Contains(t, fetchPort(t, first), "200 first")
	check.Contains(t, fetchPort(t, client.Port{URL: first.URL}), "401 ")
	for _, token := range []string{second.Token, service.Tokens[alice]} {
		check.Contains(t, fetchPort(t, client.Port{URL: first.URL, Token: token}), "404 ")
	}
}

func TestAPortThatWasUsedKeepsNoSandboxFromBeingIdle(t *testing.T) {
	dropIn(t, "sandbox.idle_time = '4s'\n")
	sandbox := create(t, client.Spec{})
	port := servePort(t, sandbox, "first")
	for range 10 {
		time.Sleep(500 * time.Millisecond)
		check.Contains(t, fetchPort(t, port), "200 first")
	}
	check.Eventually(t, "idle", func() string {
		return fmt.Sprint(check.Must(sandbox.Describe(t.Context()))(t).End)
	})
}
