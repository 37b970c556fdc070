// Package sandboxresults tests what the sandbox service tells its callers: codes, fixes, exact bytes and lines.
package sandboxresults

import (
	"context"
	"encoding/json"
	"errors"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/internal/codes"
	"hardened/internal/layout"
	"hardened/internal/node/configfiles"
	"hardened/sandbox/client"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const config = "[sandbox]\nwarm = 0\n"

var service *served.Service

func TestMain(m *testing.M) {
	rig.Enter("rig")
	rig.OrExit(os.WriteFile(layout.ConfigFile, []byte(config), 0o644))
	var err error
	service, err = served.Start(nil)
	rig.OrExit(err)
	code := m.Run()
	service.Stop()
	os.Exit(code)
}

var red = client.Confinement{Profile: "red"}

func connect(t *testing.T) *client.Client {
	t.Helper()
	c := check.Must(client.New(client.DefaultAddress, ""))(t)
	t.Cleanup(c.Close)
	return c
}

func create(t *testing.T) string {
	t.Helper()
	c := connect(t)
	id := check.Must(c.Create(t.Context(), red))(t).ID
	t.Cleanup(func() { _ = c.Destroy(context.Background(), id) })
	return id
}

func run(t *testing.T, profile, script string) client.Result {
	t.Helper()
	request := client.RunRequest{Command: []string{"sh", "-c", script}}
	request.Profile = profile
	return check.Must(connect(t).Run(t.Context(), request, client.Progress{}))(t)
}

func post(t *testing.T, route, accept, body string) string {
	t.Helper()
	request := check.Must(http.NewRequest(http.MethodPost, service.URL+route, strings.NewReader(body)))(t)
	request.Header.Set("Authorization", "Bearer "+service.Tokens[served.Operator])
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", accept)
	response, err := http.DefaultClient.Do(request)
	check.NoError(t, err)
	defer response.Body.Close()
	return string(check.Must(io.ReadAll(response.Body))(t))
}

func callTool(t *testing.T, name, arguments string) string {
	t.Helper()
	params := `{"name": "` + name + `", "arguments": ` + arguments + `}`
	message := `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": ` + params + `}`
	return post(t, "/v1/mcp", "application/json, text/event-stream", message)
}

func dropIn(t *testing.T, path, text string) {
	t.Helper()
	check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	t.Cleanup(func() { _ = os.Remove(path) })
}

func why(args ...string) string {
	return rig.Run(rig.Hardened, append([]string{"why"}, args...)...).Stdout
}

func TestWhySaysThatASandboxWasIdleAndItsFixGivesMoreTime(t *testing.T) {
	check.NoError(t, os.WriteFile(layout.ConfigFile, []byte(config+`idle_time = "300ms"`), 0o644))
	t.Cleanup(func() { _ = os.WriteFile(layout.ConfigFile, []byte(config), 0o644) })
	id := create(t)
	report := check.Verdict(t, id, record.Timeout)
	check.Equal(t, "the cause", report.Cause, codes.Idle)
	check.Equal(t, "the exit code", report.ExitCode, nil)
	check.Contains(t, why(id), "was idle", "sandbox.idle_time is 300ms", `idle_time = "600ms"`, "[sandbox]")

	dropIn(t, filepath.Join(configfiles.DropInFolder(layout.ConfigFile), "fix.toml"), why("--fix", id))
	check.Contains(t, check.Verdict(t, create(t), record.Timeout).Reason, "sandbox.idle_time is 600ms")
}

func TestADestroyedSandboxIsNotTakenToBeIdle(t *testing.T) {
	id := create(t)
	check.NoError(t, connect(t).Destroy(t.Context(), id))
	check.Equal(t, "the cause", check.Verdict(t, id, record.Exited).Cause, "")
}

func TestAResultHasItsCauseFixAndSignal(t *testing.T) {
	path := filepath.Join(configfiles.DropInFolder(layout.ConfigFile), "short.toml")
	dropIn(t, path, "[profiles.judge.limits]\ncpu_time = \"50ms\"")
	spent := run(t, "judge", "while :; do :; done")
	check.Equal(t, "the cause", spent.Cause, codes.Budget)
	check.Equal(t, "the key", spent.Fix.Edits[0].Key, "limits.cpu_time")
	check.Equal(t, "the hint", spent.Hint, spent.Fix.String())
	check.Contains(t, spent.Explanation.Summary, "0.05 s of CPU time")

	aborted := run(t, "red", "kill -ABRT $$")
	check.Equal(t, "the signal", aborted.Signal, int(syscall.SIGABRT))
	check.Contains(t, aborted.Explanation.Summary, "SIGABRT")
}

func TestACommandsOwnTimeLimitIsNotTakenForTheBudget(t *testing.T) {
	request := client.ExecRequest{Command: []string{"sleep", "9"}, TimeoutMS: 100}
	result := check.Must(connect(t).Exec(t.Context(), create(t), request, client.Progress{}))(t)
	check.Contains(t, result.Explanation.Summary, "time limit of 100ms")
}

func TestARefusalHasItsCodeAndFix(t *testing.T) {
	_, err := connect(t).Create(t.Context(), client.Confinement{Profile: "default"})
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok || refusal.Fix == nil {
		t.Fatalf("got %#v", err)
	}
	check.Equal(t, "the code", refusal.Code, codes.Profile)
	check.Equal(t, "the key", refusal.Fix.Edits[0].Key, "sandbox.profiles")
	answer := callTool(t, "create_sandbox", `{"profile": "default"}`)
	check.Contains(t, answer, `"isError":true`, `"code":"profile"`, `"key":"sandbox.profiles"`)
}

func TestOutputThatIsNotUTF8ArrivesExact(t *testing.T) {
	const script = `printf 'a\377\303'; printf '\376' >&2`
	result := run(t, "red", script)
	check.Equal(t, "stdout", string(result.StdoutBytes), "a\xff\xc3")
	check.Equal(t, "stderr", string(result.StderrBytes), "\xfe")
	check.Equal(t, "the bytes beside text", len(run(t, "red", "echo é").StdoutBytes), 0)

	request := client.RunRequest{Confinement: red, Command: []string{"sh", "-c", script}}
	body := string(check.Must(json.Marshal(request))(t))
	check.Contains(t, callTool(t, "run", body), `"stdout_base64":"Yf/D"`)
	streamed := map[string]string{}
	for line := range strings.Lines(post(t, "/v1/runs", "application/x-ndjson", body)) {
		var event struct {
			Output struct {
				Stream string
				Base64 []byte
			}
		}
		check.NoError(t, json.Unmarshal([]byte(line), &event))
		streamed[event.Output.Stream] += string(event.Output.Base64)
	}
	check.Equal(t, "the streams", streamed["stdout"]+streamed["stderr"], "a\xff\xc3\xfe")
}

func TestEveryStageSeesSourceAsItsEditorShowedIt(t *testing.T) {
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	saved := check.Must(encoder.String("echo é\r\ntrue || curl\r\nabsent\r\n"))(t)
	path := filepath.Join(t.TempDir(), "main.sh")
	check.NoError(t, os.WriteFile(path, []byte(saved), 0o644))
	var result client.Result
	printed := rig.Run(rig.Hardened, "sandbox", "run", "--json", path).Stdout
	check.NoError(t, json.Unmarshal([]byte(printed), &result))
	check.Equal(t, "the output", result.Stdout, "é\n")
	check.Equal(t, "the line that was found", result.Stages[0].Scan.Findings[0].Code, "true || curl")
	check.Equal(t, "the line that failed", result.Explanation.Diagnostics[0].Code, "absent")
}
