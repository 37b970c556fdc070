package lasting

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
)

const (
	ndjson = "application/x-ndjson"
	// deniedLookup fails at the sandbox's own gate.
	deniedLookup = "getent hosts unlisted.test"
)

// describedAPI holds every answer to the description that the service serves.
type describedAPI struct {
	t        *testing.T
	document *openapi3.T
	router   routers.Router
	// box stands for @ in a route.
	box  string
	used map[string]bool
}

func newDescribedAPI(t *testing.T, box *client.Lasting) *describedAPI {
	location := check.Must(url.Parse(service.URL + "/v1/openapi.yaml"))(t)
	document := check.Must(openapi3.NewLoader().LoadFromURI(location))(t)
	router := check.Must(legacy.NewRouter(document))(t)
	return &describedAPI{t, document, router, "/v1/lasting/" + box.ID, map[string]bool{}}
}

// openAnswer has a body that is yet to be read.
type openAnswer struct{ *http.Response }

func (a *describedAPI) open(route, body, accept string) openAnswer {
	a.t.Helper()
	method, path, _ := strings.Cut(strings.Replace(route, "@", a.box, 1), " ")
	request, err := http.NewRequestWithContext(a.t.Context(), method, service.URL+path, strings.NewReader(body))
	check.NoError(a.t, err)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {accept}, "Authorization": {"Bearer " + service.Tokens[alice]},
		"Origin": {service.URL}, // as the dashboard's fetch has it
	}
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // check does
	check.NoError(a.t, err)
	return openAnswer{response}
}

// expect returns the body, which must have each part. A stream is read only up to the first part.
func (a *describedAPI) expect(route, body string, status int, parts ...string) string {
	a.t.Helper()
	return a.check(a.open(route, body, "*/*"), status, parts...)
}

func (a *describedAPI) check(response openAnswer, status int, parts ...string) string {
	a.t.Helper()
	defer response.Body.Close()
	route, parameters, err := a.router.FindRoute(response.Request)
	check.NoError(a.t, err)
	a.used[route.Operation.OperationID] = true
	var body []byte
	if response.Header.Get("Content-Type") == ndjson {
		for lines := bufio.NewScanner(response.Body); !bytes.Contains(body, []byte(parts[0])) && lines.Scan(); {
			var event any
			check.NoError(a.t, json.Unmarshal(lines.Bytes(), &event))
			check.NoError(a.t, a.document.Components.Schemas["LastingEvent"].Value.VisitJSON(event))
			body = append(body, lines.Bytes()...)
		}
	} else {
		body = check.Must(io.ReadAll(response.Body))(a.t)
		input := &openapi3filter.RequestValidationInput{Request: response.Request, PathParams: parameters, Route: route}
		check.NoError(a.t, openapi3filter.ValidateResponse(a.t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Options: &openapi3filter.Options{IncludeResponseStatus: true},
			Status: response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(body)),
		}))
	}
	if response.StatusCode != status {
		a.t.Errorf("%s: want the status %d, got %d: %.300s", response.Request.URL, status, response.StatusCode, body)
	}
	check.Contains(a.t, string(body), parts...)
	return string(body)
}

func fieldOf(t *testing.T, object, name string) string {
	t.Helper()
	var fields map[string]any
	check.NoError(t, json.Unmarshal([]byte(object), &fields))
	return fmt.Sprint(fields[name])
}

func TestEachLastingRouteAnswersAsDescribed(t *testing.T) {
	a := newDescribedAPI(t, create(t, client.Spec{}))
	a.expect("GET /v1/templates", "", 200, `"name":"base"`)
	a.expect("POST /v1/mcp/lasting", `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`, 200, "lasting_exec")
	a.expect("GET /v1/lasting", "", 200, `"state":"running"`)
	a.expect("POST @/timeout", `{"timeout_ms": 600000}`, 200, `"expires"`)
	a.expect("POST @/pause", "", 200, `"state":"paused"`)
	a.expect("POST @/exec", `{"command": ["true"]}`, 409, "paused")
	a.expect("POST @/resume", "", 200, `"state":"running"`)
	a.expect("GET @/samples", "", 200, `"memory_bytes"`)
	a.expect("GET @/ports/3000", "", 200, `"url":"http://3000-`, `.localhost:8080/?hardened_token=`)

	a.expect("POST @/exec", `{"command": ["cat"], "input_base64": "/wA="}`, 200, `"stdout_base64":"/wA="`, `"code":0`)
	a.expect("POST @/exec", `{"command": ["sh", "-c", "`+deniedLookup+`"]}`, 200, `"code":2`)
	check.Eventually(t, "unlisted.test", func() string { return a.expect("GET @/report", "", 200) })
	a.check(a.open("POST @/processes", `{"command": ["echo", "a"]}`, ndjson), 200, `"exit"`, `"base64":"YQo="`)
	cat := "@/processes/" + fieldOf(t, a.expect("POST @/processes", `{"command": ["cat"], "stdin": true}`, 201), "pid")
	a.expect("POST "+cat+"/input", "skip\xff", 204)
	a.expect("DELETE "+cat+"/input", "", 204)
	a.expect("GET "+cat+"/output", "", 200, `"exit":{"code":0}`)
	a.expect("GET "+cat+"/output?offset=4", "", 200, `"offset":4,"base64":"/w=="`)
	const withTerminal = `{"command": ["sleep", "99"], "terminal": {"rows": 5, "columns": 9}}`
	sleep := "@/processes/" + fieldOf(t, a.expect("POST @/processes", withTerminal, 201), "pid")
	a.expect("POST "+sleep+"/resize", `{"rows": 7, "columns": 11}`, 204)
	a.expect("POST "+sleep+"/signal", `{"signal": 15}`, 204)
	a.expect("GET "+sleep+"/output", "", 200, `"signal":15`)
	a.expect("GET @/processes", "", 200, `["sleep","99"]`)

	a.expect("POST @/folder?path=a/b&mode=750", "", 200, `"mode":488`)
	a.expect("GET @/folder?path=a/b", "", 200, `{"files":[]}`)
	watch := a.open("GET @/watch?path=a&recursive=true", "", "*/*")
	a.expect("PUT @/file?path=a/b/c&mode=600", "text", 200, `"path":"/home/user/a/b/c"`, `"mode":384`)
	a.check(watch, 200, `"name":"b/c"`)
	a.expect("POST @/move?path=a/b/c&to=a/d", "", 200, `/a/d"`)
	a.expect("POST @/link?path=a/e&target=d", "", 200, `"target":"d"`)
	a.expect("GET @/stat?path=a/e", "", 200, `"kind":"link"`)
	a.expect("GET @/file?path=a/e", "", 200, "text")
	a.expect("PUT @/file?path=/etc/new", "", 403, "/etc/new")
	a.expect("PUT @/file?path=/etc/new&user=root", "", 200, `"owner":"root"`)

	a.expect("POST @/snapshots", `{"name": "routes"}`, 201, `"name":"routes"`)
	a.expect("DELETE @/file?path=a", "", 204)
	a.expect("GET @/file?path=a/d", "", 404)
	a.expect("GET /v1/snapshots", "", 200, `"name":"routes"`)
	twin := "/v1/lasting/" + fieldOf(t, a.expect("POST /v1/lasting", `{"template": "routes"}`, 201), "id")
	a.expect("GET "+twin+"/file?path=a/d", "", 200, "text")
	a.expect("DELETE /v1/snapshots/routes", "", 204)
	a.expect("DELETE "+twin, "", 204)
	a.expect("GET "+twin, "", 200, `"cause":"killed"`)

	for path, item := range a.document.Paths.Map() {
		for method, operation := range item.Operations() {
			if slices.Contains(operation.Tags, "lasting") && !a.used[operation.OperationID] {
				t.Errorf("%s %s was not tried", method, path)
			}
		}
	}
}

func TestBadRequestsToLastingRoutesNameTheirCause(t *testing.T) {
	a := newDescribedAPI(t, create(t, client.Spec{}))
	const mebibyte = 1 << 20
	waited := func(size int) string {
		return `{"command": ["wc", "-c"], "input": "` + strings.Repeat("a", size) + `"}`
	}
	wc := "@/processes/" + fieldOf(t, a.expect("POST @/processes", `{"command": ["wc"], "stdin": true}`, 201), "pid")
	for _, c := range []struct {
		route, body string
		status      int
		part        string
	}{
		{"POST /v1/lasting", `{"memory": 1}`, 400, `memory`},
		{"POST /v1/lasting", `{"env": ["A=b"]}`, 400, "an object"},
		{"POST /v1/lasting", `{"resume_on_use": 1}`, 400, "true or false"},
		{"GET /v1/lasting/none", "", 404, "none"},
		{"POST @/timeout", `{}`, 400, "timeout_ms"},
		{"POST @/timeout", `{"timeout_ms": 9223372036855}`, 400, "timeout_ms"},
		{"GET @/ports/0", "", 400, "from 1 to 65535"},
		{"GET @/ports/65535", "", 200, "65535-"},
		{"GET @/ports/65536", "", 400, "from 1 to 65535"},
		{"POST @/exec", `{}`, 400, "needs a command"},
		{"POST @/exec", `{"command": ["absent"]}`, 400, "not found"},
		{"POST @/exec", `{"command": ["cat"], "input": "a", "input_base64": "YQ=="}`, 400, "either"},
		{"POST @/exec", waited(mebibyte), 200, `"1048576\n"`},
		{"POST @/exec", waited(mebibyte + 1), 413, "1 MiB"},
		{"POST " + wc + "/input", strings.Repeat("a", mebibyte), 204, ""},
		{"POST " + wc + "/input", strings.Repeat("a", mebibyte+1), 413, "1 MiB"},
		{"POST " + wc + "/resize", `{"rows": 1, "columns": 1}`, 400, "no terminal"},
		{"POST " + wc + "/signal", `{}`, 400, "from 1 to 64"},
		{"POST " + wc + "/signal", `{"signal": 65}`, 400, "from 1 to 64"},
		{"POST " + wc + "/signal", `{"signal": 64}`, 204, ""},
		{"GET " + wc + "/output?offset=-2", "", 400, "offset"},
		{"GET @/processes/first/output", "", 400, "pid"},
		{"GET @/processes/99999/output", "", 404, "99999"},
		{"GET @/file", "", 400, "path"},
		{"GET @/file?path=/etc", "", 400, "/etc"},
		{"GET @/stat?path=.&user=nemo", "", 400, "nemo"},
		{"PUT @/file?path=a&mode=7777", "", 200, `"kind":"file"`},
		{"PUT @/file?path=a&mode=10000", "", 400, "octal"},
		{"PUT @/file?path=a&mode=rw", "", 400, "octal"},
		{"POST @/folder?path=a", "", 412, "exists"},
		{"GET @/folder?path=.&depth=64", "", 200, "/home/user/a"},
		{"GET @/folder?path=.&depth=65", "", 400, "from 1 to 64"},
		{"POST @/move?path=a", "", 400, "parameter to"},
		{"POST @/link?path=b", "", 400, "parameter target"},
		{"GET @/watch?path=.&recursive=maybe", "", 400, "recursive"},
	} {
		a.expect(c.route, c.body, c.status, c.part)
	}
}

func TestRunKeepsTheExactEndOfEachStream(t *testing.T) {
	box := create(t, client.Spec{})
	for size, omitted := range map[int]int64{1 << 20: 0, 1<<20 + 1: 1} {
		script := fmt.Sprintf(`head -c %d /dev/zero; printf '\377'; printf e >&2; exit 3`, size-1)
		result := check.Must(box.Run(t.Context(), shell(script)))(t)
		check.Equal(t, "the bytes omitted", result.StdoutOmitted, omitted)
		check.Equal(t, "stdout is exact", result.Stdout == strings.Repeat("\x00", 1<<20-1)+"\xff", true)
		check.Equal(t, "stderr", result.Stderr, "e")
		check.Equal(t, "the exit", result.Exit, client.Exit{Code: 3})
	}
}

func TestTheClientAttachesAgainWhereItLeftOff(t *testing.T) {
	ctx, box := t.Context(), create(t, client.Spec{})
	first := check.Must(box.Start(ctx, client.Command{Args: []string{"cat"}, HasStdin: true}))(t)
	check.NoError(t, box.Input(ctx, first.PID, []byte("one")))
	check.Equal(t, "the first output", string(check.Must(first.Next())(t).Output.Data), "one")
	check.NoError(t, first.Close())
	check.NoError(t, box.Input(ctx, first.PID, []byte("two")))
	check.NoError(t, box.CloseInput(ctx, first.PID))
	var rest bytes.Buffer
	exit := check.Must(check.Must(box.Attach(ctx, first.PID, first.Offset))(t).Wait(&rest, io.Discard))(t)
	check.Equal(t, "the rest", rest.String(), "two")
	check.Equal(t, "the exit", exit, client.Exit{})
}

func TestAFileLargerThanAnyBodyIsStreamedBothWays(t *testing.T) {
	ctx, box := t.Context(), create(t, client.Spec{})
	sent, received := sha256.New(), sha256.New()
	check.Must(box.Write(ctx, "big", io.TeeReader(io.LimitReader(rand.Reader, 70<<20), sent), client.DefaultMode))(t)
	content := check.Must(box.Open(ctx, "big"))(t)
	defer content.Close()
	check.Must(io.Copy(received, content))(t)
	check.Equal(t, "the hash", string(received.Sum(nil)), string(sent.Sum(nil)))

	cut := check.Must(box.Open(ctx, "big"))(t)
	defer cut.Close()
	check.NoError(t, box.Kill(ctx))
	if count, err := io.Copy(io.Discard, cut); err == nil {
		t.Errorf("a download that was cut short after %d bytes had no error", count)
	}
}

func TestAStreamSaysThatItsSandboxHasEnded(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	box := create(t, client.Spec{})
	watcher := check.Must(box.Watch(ctx, ".", false))(t)
	defer watcher.Close()
	check.NoError(t, box.Kill(ctx))
	_, err := watcher.Next()
	checkRefusal(t, err, http.StatusConflict)
}
