package sandboxapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox/client"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// protocol is a way to ask for a run or an exec.
type protocol string

const (
	plain    protocol = "HTTP"
	streamed protocol = "streaming"
	asTool   protocol = "MCP"
)

var protocols = []protocol{plain, streamed, asTool}

// request is for an exec if it has a sandbox's id, and otherwise for a run.
func (p protocol) request(t *testing.T, holder, id string, arguments object) *http.Request {
	t.Helper()
	route, accept := "POST /v1/runs", "application/json"
	switch {
	case p == asTool && id == "":
		return toolRequest(t, holder, "run", arguments)
	case p == asTool:
		arguments = maps.Clone(arguments)
		arguments["id"] = id
		return toolRequest(t, holder, "exec", arguments)
	case p == streamed:
		accept = streamType
	}
	if id != "" {
		route = "POST /v1/sandboxes/" + id + "/exec"
	}
	return newRequest(t, holder, route, bytes.NewReader(check.Must(json.Marshal(arguments))(t)), "Accept", accept)
}

func toolRequest(t *testing.T, holder, tool string, arguments object) *http.Request {
	t.Helper()
	message := object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": tool, "arguments": arguments}}
	body := bytes.NewReader(check.Must(json.Marshal(message))(t))
	return newRequest(t, holder, "POST /v1/mcp", body, "Accept", "application/json, text/event-stream")
}

// reply is what a caller makes of a response.
type reply struct {
	client.Result
	// streamed is the stdout that came before the result, and omitted counts the bytes that did not.
	streamed string
	omitted  int
	// problem is the service's error, or the connection's.
	problem string
}

func (p protocol) read(response *http.Response, err error) (r reply) {
	if err != nil {
		return reply{problem: err.Error()}
	}
	defer response.Body.Close()
	var stdout strings.Builder
	for decoder := json.NewDecoder(response.Body); r.Outcome == "" && r.problem == ""; {
		var line struct {
			client.Result
			Error   client.Error
			Output  struct{ Stream, Text string }
			Omitted struct{ Bytes int }
			Wrapped struct {
				client.Result
				StructuredContent client.Result
				Content           []struct{ Text string }
				IsError           bool
			} `json:"result"`
		}
		if err := decoder.Decode(&line); err != nil {
			return reply{problem: err.Error()}
		}
		if line.Output.Stream == "stdout" {
			stdout.WriteString(line.Output.Text)
		}
		r.omitted += line.Omitted.Bytes
		r.problem = line.Error.Message
		if line.Wrapped.IsError {
			r.problem = line.Wrapped.Content[0].Text
		}
		r.Result = map[protocol]client.Result{
			plain: line.Result, streamed: line.Wrapped.Result, asTool: line.Wrapped.StructuredContent,
		}[p]
	}
	r.streamed = stdout.String()
	return r
}

func (p protocol) do(t *testing.T, holder, id string, arguments object) reply {
	t.Helper()
	return p.send(t.Context(), p.request(t, holder, id, arguments))
}

func (p protocol) send(ctx context.Context, request *http.Request) reply {
	return p.read(http.DefaultClient.Do(request.WithContext(ctx)))
}

func (r reply) String() string { return fmt.Sprintf("%s %s %s", r.Outcome, r.Verdict, r.problem) }

func (r reply) isAccepted(t *testing.T) reply {
	t.Helper()
	if r.Outcome != "accepted" {
		t.Errorf("want it accepted, got %v: %.300s", r, r.Stderr)
	}
	return r
}

// dial returns a connection whose pace the test decides.
func dial(t *testing.T) net.Conn {
	t.Helper()
	connection := check.Must(net.Dial("tcp", strings.TrimPrefix(service.URL, "http://")))(t)
	t.Cleanup(func() { _ = connection.Close() })
	return connection
}

func wireOf(t *testing.T, request *http.Request) *bytes.Buffer {
	t.Helper()
	var wire bytes.Buffer
	check.NoError(t, request.Write(&wire))
	return &wire
}

// stall sends a request, and reads nothing.
func stall(t *testing.T, request *http.Request) net.Conn {
	t.Helper()
	connection := dial(t)
	check.Must(io.Copy(connection, wireOf(t, request)))(t)
	return connection
}

// serviceProc returns the service's folder in /proc.
func serviceProc(t *testing.T) string {
	t.Helper()
	socket := check.Must(unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))(t)
	defer unix.Close(socket)
	check.NoError(t, unix.Connect(socket, &unix.SockaddrUnix{Name: strings.TrimPrefix(client.DefaultAddress, "unix:")}))
	return fmt.Sprint("/proc/", check.Must(unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED))(t).Pid)
}

// frontProc returns the folder of the service's front.
func frontProc(t *testing.T) string {
	t.Helper()
	return frontOf(t, serviceProc(t))
}

func frontOf(t *testing.T, serviceProc string) string {
	t.Helper()
	found := rig.Run("pgrep", "-P", filepath.Base(serviceProc), "-fx", "hardened-sandbox sandbox-front")
	check.OK(t, found)
	return "/proc/" + strings.TrimSpace(found.Stdout)
}

// spools counts the messages that the service has on disk.
func spools(t *testing.T) (count int) {
	t.Helper()
	for _, fd := range check.Must(filepath.Glob(frontProc(t) + "/fd/*"))(t) {
		if target, _ := os.Readlink(fd); strings.Contains(target, "/spool") {
			count++
		}
	}
	return count
}

func awaitSpools(t *testing.T, want int) {
	t.Helper()
	check.Eventually(t, fmt.Sprintf("<%d>", want), func() string { return fmt.Sprintf("<%d>", spools(t)) })
}

var doNothing = object{"command": []string{"true"}}

func awaitAccepted(t *testing.T, holder, id string) {
	t.Helper()
	check.Eventually(t, "accepted", func() string { return plain.do(t, holder, id, doNothing).String() })
}

// takeEverySlot keeps two runs going, until the function is called.
func takeEverySlot(t *testing.T) (leave func()) {
	t.Helper()
	awaitNoRequests(t, alice)
	ctx, cancel := context.WithCancel(t.Context())
	for range 2 {
		inBackground(t, sleepingRun(ctx, clientOf(t, bob)))
	}
	awaitSleepers(t, "2")
	return func() {
		cancel()
		awaitNoRequests(t, bob)
	}
}

// fillQueue sends one request more than the queue holds, and returns when that has been refused.
// The channel gets the others' replies.
func fillQueue(ctx context.Context, t *testing.T, p protocol, length int, request *http.Request) <-chan reply {
	t.Helper()
	replies := make(chan reply, length+1)
	for range length + 1 {
		again := request.Clone(ctx)
		again.Body = check.Must(request.GetBody())(t)
		go func() { replies <- p.send(ctx, again) }()
	}
	check.Contains(t, (<-replies).problem, fmt.Sprintf("%d are waiting", length))
	return replies
}
