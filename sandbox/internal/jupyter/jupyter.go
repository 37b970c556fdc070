// Package jupyter runs code on Jupyter kernels in a lasting sandbox.
//
// The contexts belong to bridge.py, a daemon in the sandbox, so the service keeps nothing. Each request starts
// relay.py, which carries it there. The sandbox can change both, so what they print is bounded and not trusted.
package jupyter

import (
	"bufio"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"hardened/internal/plaintext"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"io"
	"net/http"
	"slices"
	"sync"
)

const (
	maxHead = 1 << 20
	// maxAnswer is more than the bridge sends, which ends an execution's output with an error of its own.
	maxAnswer    = 66 << 20
	maxComplaint = 1 << 10
	maxName      = 1 << 10
)

// Broken is the kind of error for a bridge that fails, which is not the service's fault.
const Broken errkind.Kind = http.StatusFailedDependency

var (
	//go:embed relay.py
	relaySource string
	//go:embed bridge.py kernel.py formats.py charts.py packages.py
	bridgeFiles embed.FS
)

var bridgeSources = sync.OnceValue(func() map[string]string {
	sources := map[string]string{}
	entries, _ := bridgeFiles.ReadDir(".")
	for _, entry := range entries {
		source, _ := bridgeFiles.ReadFile(entry.Name())
		sources[entry.Name()] = string(source)
	}
	return sources
})

// Operation says what a request asks for.
type Operation string

// The operations. Only the first starts a kernel.
const (
	Execute Operation = "execute"
	Create  Operation = "create"
	List    Operation = "list"
	Restart Operation = "restart"
	Remove  Operation = "remove"
)

// Request has the fields that its operation needs. An execution without a context gets its language's default one.
type Request struct {
	ContextID string            `json:"context_id"`
	Language  string            `json:"language"`
	Dir       string            `json:"cwd"`
	Code      string            `json:"code"`
	Env       map[string]string `json:"env_vars"`
}

func (r Request) check() error {
	switch {
	case r.ContextID != "" && r.Language != "":
		return errkind.Invalid.Errorf("code runs either in a context or in a language, and this names both")
	case max(len(r.ContextID), len(r.Language), len(r.Dir)) > maxName:
		return errkind.Invalid.Errorf("a context's id, language and folder may each have at most %d bytes", maxName)
	}
	return holderapi.CheckWords(r.Env, []string{r.Dir})
}

// Answer is to a request that was granted. Closing it interrupts an execution that has not ended.
type Answer struct {
	// Value describes the new context, or all of them.
	Value json.RawMessage
	// Reader has an execution's events, as lines of JSON.
	io.Reader
	io.Closer
}

// Ask returns once an execution has begun, or waits for its turn.
func Ask(ctx context.Context, holder holderapi.Client, operation Operation, request Request) (*Answer, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	process, err := holder.Start(ctx, lasting.Command{
		Args: []string{"python3", "-c", relaySource}, Dir: "/", HasStdin: true, Tag: "runCode",
	})
	if errors.Is(err, errkind.Invalid) {
		const format = "running code needs python3 and ipykernel in the sandbox, such as python3-ipykernel from apt: %v"
		return nil, errkind.NotFound.Errorf(format, err)
	} else if err != nil {
		return nil, err
	}
	r := &relay{holder: holder, process: process}
	lines := bufio.NewReader(r)
	answer := &Answer{Reader: lines, Closer: r}
	// If the relay has not taken its input, then its output says why.
	_ = holder.Input(ctx, process.Process.PID, encode(operation, request))
	if answer.Value, err = readHead(lines); err != nil {
		_ = r.Close()
		return nil, err
	}
	return answer, nil
}

func encode(operation Operation, request Request) []byte {
	sources, _ := json.Marshal(bridgeSources())
	line, _ := json.Marshal(struct {
		Operation Operation `json:"operation"`
		Request
	}{operation, request})
	return slices.Concat(sources, []byte("\n"), line, []byte("\n"))
}

func readHead(lines *bufio.Reader) (json.RawMessage, error) {
	var line []byte
	for isPart := true; isPart && len(line) <= maxHead; {
		part, more, err := lines.ReadLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		line = append(line, part...)
		isPart = more
	}
	var head struct {
		Status  errkind.Kind
		Message string
		Value   json.RawMessage
	}
	if len(line) > maxHead || json.Unmarshal(line, &head) != nil {
		return nil, Broken.Errorf("the sandbox's python3 has answered with %.100q", line)
	}
	switch head.Status {
	case http.StatusOK:
		return head.Value, nil
	case errkind.NotFound, errkind.Busy:
		return nil, head.Status.Errorf("%s", asText(head.Message))
	}
	return nil, Broken.Errorf("the bridge to Jupyter has failed: %s", asText(head.Message))
}

func asText(text string) string { return plaintext.Clip(plaintext.Line(text), maxComplaint) }
