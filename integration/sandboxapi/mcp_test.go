package sandboxapi

import (
	"context"
	"encoding/json"
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type object = map[string]any

// bearer adds its token to each request.
type bearer string

func (token bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(request)
}

type agent struct {
	*mcp.ClientSession
	t *testing.T
}

// newAgent speaks the newest version of the protocol if it is given none.
func newAgent(t *testing.T, holder, version string) agent {
	t.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: service.URL + "/v1/mcp", HTTPClient: &http.Client{Transport: bearer(service.Tokens[holder])}}
	session := check.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version}))(t)
	t.Cleanup(func() { _ = session.Close() })
	return agent{session, t}
}

// try returns a tool's answer as a model reads it.
func (a agent) try(tool string, arguments object) (text string, isError bool) {
	a.t.Helper()
	result := check.Must(a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments}))(a.t)
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func (a agent) use(tool string, arguments object) string {
	a.t.Helper()
	text, isError := a.try(tool, arguments)
	if isError {
		a.t.Fatalf("%s: %s", tool, text)
	}
	return text
}

func (a agent) fails(tool string, arguments object, why string) {
	a.t.Helper()
	text, isError := a.try(tool, arguments)
	check.Equal(a.t, "whether "+tool+" failed", isError, true)
	check.Contains(a.t, text, why)
}

func TestMCPClientCreatesExecutesAndDestroys(t *testing.T) {
	for name, version := range map[string]string{"newest": "", "older": "2025-06-18"} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, alice, version)
			var tools []string
			for _, tool := range check.Must(a.ListTools(t.Context(), nil))(t).Tools {
				tools = append(tools, tool.Name)
			}
			check.Equal(t, "the tools", strings.Join(tools, " "), "create_sandbox describe_service destroy_sandbox exec get_file put_file run")
			check.Contains(t, a.use("describe_service", nil), `"name":"red"`, `"name":"python"`)

			var box client.Sandbox
			check.NoError(t, json.Unmarshal([]byte(a.use("create_sandbox", object{"profile": "red"})), &box))
			a.use("put_file", object{"id": box.ID, "path": "twice", "content": "#!/bin/sh\ncat $1 $1 >out; echo made"})
			a.use("put_file", object{"id": box.ID, "path": "in", "content": "/w==", "base64": true})
			check.Contains(t, a.use("exec", object{"id": box.ID, "command": []string{"./twice", "in"}}), `"outcome":"accepted"`, `"stdout":"made\n"`)
			check.Contains(t, a.use("get_file", object{"id": box.ID, "path": "out"}), `"content":"//8="`, `"base64":true`)
			newAgent(t, bob, version).fails("get_file", object{"id": box.ID, "path": "out"}, "there is no sandbox")

			a.use("destroy_sandbox", object{"id": box.ID})
			a.fails("exec", object{"id": box.ID, "command": []string{"true"}}, "there is no sandbox")
		})
	}
}

func TestMCPRunIsJudged(t *testing.T) {
	a := newAgent(t, alice, "")
	check.Contains(t, a.use("run", object{"language": "shell", "source": "echo 41", "expected": "42"}), `"outcome":"wrong_answer"`)
	check.Contains(t, a.use("run", object{"language": "c", "source": "int main() { return x; }"}), `"outcome":"compile_error"`, `"line":1`)
	a.fails("run", object{"command": []string{"true"}, "memory": 1}, "memory")
	a.fails("run", object{"command": []string{"true"}, "profile": "default"}, "judge, red")
}

func TestAnMCPClientsLeavingEndsItsProgram(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	a := newAgent(t, alice, "2025-06-18")
	go func() {
		_, _ = a.CallTool(ctx, &mcp.CallToolParams{Name: "run", Arguments: object{"profile": "red", "command": sleeper.Command}})
	}()
	awaitSleepers(t, "1")
	leave()
	awaitSleepers(t, "0")
}
