package lasting

import (
	"encoding/json"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"maps"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type toolArguments = map[string]any

// toolUser holds each result to its tool's schema, as some clients do.
type toolUser struct {
	t       *testing.T
	session *mcp.ClientSession
	schemas map[string]*jsonschema.Resolved
	// id is added to the arguments, once it is set.
	id string
}

func schemaFrom(t *testing.T, value any) (schema *jsonschema.Schema) {
	t.Helper()
	check.NoError(t, json.Unmarshal(check.Must(json.Marshal(value))(t), &schema))
	return schema
}

func newToolUser(t *testing.T, transport mcp.Transport, version string) *toolUser {
	t.Helper()
	options := &mcp.ClientSessionOptions{ProtocolVersion: version}
	host := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session := check.Must(host.Connect(t.Context(), transport, options))(t)
	t.Cleanup(func() { _ = session.Close() })
	u := &toolUser{t: t, session: session, schemas: map[string]*jsonschema.Resolved{}}
	for _, tool := range check.Must(session.ListTools(t.Context(), nil))(t).Tools {
		u.schemas[tool.Name] = check.Must(schemaFrom(t, tool.OutputSchema).Resolve(nil))(t)
		checkDescribed(t, tool.Name, schemaFrom(t, tool.InputSchema))
	}
	return u
}

func checkDescribed(t *testing.T, path string, schema *jsonschema.Schema) {
	t.Helper()
	parts := map[string]*jsonschema.Schema{"items": schema.Items}
	maps.Copy(parts, schema.Properties)
	for name, part := range parts {
		if part == nil {
			continue
		}
		if part.Description == "" || part.Type == "" {
			t.Errorf("%s.%s has no description, or not just one type", path, name)
		}
		checkDescribed(t, path+"."+name, part)
	}
}

func toolsOverHTTP(t *testing.T, holder string) mcp.Transport {
	endpoint, httpClient := clientOf(t, holder).MCP()
	return &mcp.StreamableClientTransport{Endpoint: endpoint, HTTPClient: httpClient}
}

func (u *toolUser) call(tool string, arguments toolArguments, fails bool, parts []string) string {
	u.t.Helper()
	if u.id != "" {
		arguments["id"] = u.id
	}
	params := &mcp.CallToolParams{Name: "lasting_" + tool, Arguments: arguments}
	result := check.Must(u.session.CallTool(u.t.Context(), params))(u.t)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != fails {
		u.t.Fatalf("%s with %.300v: %.500s", tool, fmt.Sprint(arguments), text)
	}
	if !fails {
		check.NoError(u.t, u.schemas[params.Name].Validate(result.StructuredContent))
	}
	check.Contains(u.t, text, parts...)
	return text
}

func (u *toolUser) use(tool string, arguments toolArguments, parts ...string) string {
	u.t.Helper()
	return u.call(tool, arguments, false, parts)
}

func (u *toolUser) fails(tool string, arguments toolArguments, parts ...string) {
	u.t.Helper()
	u.call(tool, arguments, true, parts)
}

func TestAModelWorksInALastingSandbox(t *testing.T) {
	for name, connect := range map[string]func(*testing.T) *toolUser{
		"HTTP": func(t *testing.T) *toolUser { return newToolUser(t, toolsOverHTTP(t, alice), "") },
		"stdio": func(t *testing.T) *toolUser {
			return newToolUser(t, &mcp.CommandTransport{Command: alicesCommand("mcp")}, "2025-06-18")
		},
	} {
		t.Run(name, func(t *testing.T) { workAsAModel(t, connect(t)) })
	}
}

func workAsAModel(t *testing.T, u *toolUser) {
	check.Contains(t, u.session.InitializeResult().Instructions, "lasting_create")
	id := fieldOf(t, u.use("create", toolArguments{"env": toolArguments{"A": "b"}}), "id")
	u.use("list", nil, id, `"name":"base"`)
	u.id = id
	u.use("write_file", toolArguments{"path": "a/run", "content": "#!/bin/sh\necho $A; cat", "mode": "755"}, `"755"`)
	u.use("files", toolArguments{"operation": "move", "path": "a/run", "to": "b/run"}, "/home/user/b/run")
	u.use("files", toolArguments{"operation": "make_link", "path": "b/go", "to": "run"}, `"target":"run"`)
	u.use("files", toolArguments{"operation": "list", "path": "b"}, `"kind":"link"`, `"kind":"file"`)
	u.use("exec", toolArguments{"script": "b/go", "input": "c"}, `"exit":{"code":0},"stdout":"b\nc"`)

	started := u.use("exec", toolArguments{"command": []string{"cat"}, "keep_stdin": true, "wait_ms": 0})
	pid := json.Number(fieldOf(t, started, "pid"))
	u.use("describe", toolArguments{"port": 80}, `"command":"cat"`, `"url":"http://80-`)
	u.use("process", toolArguments{"pid": pid, "input": "one", "wait_ms": 0}, `"running":true`)
	check.Eventually(t, `"stdout":"one"`, func() string {
		return u.use("process", toolArguments{"pid": pid, "wait_ms": 0})
	})
	last := toolArguments{"pid": pid, "input": "two", "offset": 3, "close_stdin": true}
	u.use("process", last, `"exit":{"code":0},"stdout":"two"`, `"next_offset":6`)
	started = u.use("exec", toolArguments{"command": []string{"sleep", "99"}, "terminal": true, "wait_ms": 0})
	u.use("process", toolArguments{"pid": json.Number(fieldOf(t, started, "pid")), "signal": 9}, `"code":137`)

	u.use("exec", toolArguments{"script": deniedLookup}, `"denied":[{"code":`, "unlisted.test", `"fix":"`)
	later := u.use("exec", toolArguments{"script": "false"})
	check.Equal(t, "an old denial is blamed", strings.Contains(later, "denied"), false)

	u.use("manage", toolArguments{"action": "pause"}, `"paused"`)
	u.use("manage", toolArguments{"action": "resume"}, `"running"`)
	u.use("manage", toolArguments{"action": "set_timeout", "timeout_ms": 600000}, `"expires"`)
	u.use("manage", toolArguments{"action": "snapshot", "snapshot": "by-tool"}, `"name":"by-tool"`)
	u.use("manage", toolArguments{"action": "remove_snapshot", "snapshot": "by-tool"})
	u.use("manage", toolArguments{"action": "remove"})
	u.use("describe", toolArguments{}, `"cause":"killed"`, "unlisted.test")
	u.fails("exec", toolArguments{"script": "true"}, "ended")
}

func TestToolsKeepResultsShortAndSayWhatIsLeftOut(t *testing.T) {
	box := create(t, client.Spec{})
	u := newToolUser(t, toolsOverHTTP(t, alice), "")
	u.id = box.ID
	long := u.use("exec", toolArguments{"script": "seq 100000"}, `"stdout_bytes_omitted":580703`, `\n100000\n"`)
	check.Equal(t, "the length of stdout", len(fieldOf(t, long, "stdout")), 8192)
	u.use("exec", toolArguments{"script": "printf ééé >&2", "max_bytes": 5}, `"stderr_bytes_omitted":2,"stderr":"éé"`)
	u.use("exec", toolArguments{"script": "sleep 99", "kill_after_ms": 50}, `"timed_out":true`)

	sh(t, box, `printf aééé >text; printf '\377\0' >bytes; mkdir many; cd many; touch $(seq 201)`)
	u.use("read_file", toolArguments{"path": "text", "max_bytes": 4},
		`"size":7,"offset":0,"content":"aé","next_offset":3`)
	u.use("read_file", toolArguments{"path": "text", "offset": 3}, `"content":"éé"}`)
	u.use("read_file", toolArguments{"path": "text", "offset": -3}, `"offset":5,"content":"é"}`)
	u.use("read_file", toolArguments{"path": "text", "offset": 99}, `"offset":7,"content":""}`)
	u.use("read_file", toolArguments{"path": "bytes", "max_bytes": 262144}, `"content":"/wA=","base64":true`)
	u.use("files", toolArguments{"operation": "list", "path": "many"}, `"files_omitted":1`)

	const mebibyte = 1 << 20
	u.use("exec", toolArguments{"script": "wc -c", "input": strings.Repeat("a", mebibyte), "wait_ms": 600000},
		"1048576")
	u.fails("exec", toolArguments{"script": "wc -c", "input": strings.Repeat("a", mebibyte+1)}, "length of input")
	u.fails("exec", toolArguments{"script": "true", "wait_ms": 600001}, "wait_ms")
	u.fails("exec", toolArguments{"script": "true", "max_bytes": 262145}, "max_bytes")
	u.fails("exec", toolArguments{}, "either script or command")
	u.fails("exec", toolArguments{"command": "true"}, "command")
	u.fails("process", toolArguments{"pid": 99999}, "99999")
	u.fails("process", toolArguments{"pid": 5, "signal": 65}, "signal")
	u.fails("read_file", toolArguments{"path": "text", "max_bytes": -1}, "max_bytes")
	u.fails("write_file", toolArguments{"path": "a", "content": "?", "base64": true}, "base64")
	u.fails("write_file", toolArguments{"path": "a", "content": "", "mode": "9"}, "octal")
	u.fails("files", toolArguments{"operation": "copy", "path": "a"}, "make_folder")
	u.fails("manage", toolArguments{"action": "stop"}, "remove_snapshot")
	u.fails("manage", toolArguments{"action": "set_timeout"}, "timeout_ms")
	newToolUser(t, toolsOverHTTP(t, bob), "").fails("read_file", toolArguments{"id": box.ID, "path": "text"}, "no ")
}

func TestToolsOverStdioOutlastTheService(t *testing.T) {
	u := newToolUser(t, &mcp.CommandTransport{Command: alicesCommand("mcp")}, "")
	u.id = create(t, client.Spec{}).ID
	started := u.use("exec", toolArguments{"command": []string{"cat"}, "keep_stdin": true, "wait_ms": 0})
	finish := toolArguments{"pid": json.Number(fieldOf(t, started, "pid")), "input": "alive", "close_stdin": true}
	func() {
		service.Kill()
		defer func() { check.NoError(t, service.StartAgain()) }()
		u.fails("process", finish)
	}()
	u.use("process", finish, `"exit":{"code":0},"stdout":"alive"`)
}
