package jupyter

import (
	"context"
	"errors"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/wire"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

const granted = `{"status": 200}` + "\n"

// printer is a holder whose every process prints the same, as a sandbox's own python3 could.
type printer struct {
	stdout, stderr string
	code           int
	wasKilled      atomic.Bool
}

func (p *printer) serve(conn net.Conn) {
	defer conn.Close()
	var request holderapi.Request
	_, _ = wire.Read(conn, &request)
	if request.Operation == holderapi.Signal {
		p.wasKilled.Store(true)
	}
	_ = wire.Write(conn, holderapi.Reply{Process: &lasting.Process{PID: 2}}, nil)
	if request.Operation != holderapi.Start {
		return
	}
	for stream, text := range map[lasting.Stream]string{lasting.Stdout: p.stdout, lasting.Stderr: p.stderr} {
		for chunk := range slices.Chunk([]byte(text), 64<<10) {
			_ = wire.Write(conn, lasting.Event{Output: &lasting.Output{Stream: stream}}, chunk)
		}
	}
	_ = wire.Write(conn, lasting.Event{Exit: &lasting.Exit{Code: p.code}}, nil)
}

func (p *printer) ask(ctx context.Context, request Request) error {
	holder := holderapi.Client{Dial: func(context.Context) (net.Conn, error) {
		ours, theirs := net.Pipe()
		go p.serve(theirs)
		return ours, nil
	}}
	answer, err := Ask(ctx, holder, Execute, request)
	if err != nil {
		return err
	}
	defer answer.Close()
	_, err = io.Copy(io.Discard, answer)
	return err
}

func padded(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }

func TestWhatASandboxPrintsIsBounded(t *testing.T) {
	head := strings.TrimSpace(granted)
	for name, c := range map[string]struct {
		*printer
		kind error
		part string
	}{
		"longest head":   {&printer{stdout: padded(head, maxHead) + "\n"}, nil, ""},
		"longer head":    {&printer{stdout: padded(head, maxHead+1) + "\n"}, Broken, "has answered with"},
		"longest answer": {&printer{stdout: padded(granted, maxAnswer)}, nil, ""},
		"longer answer":  {&printer{stdout: padded(granted, maxAnswer+1)}, Broken, "more than 66 MiB"},
		"nothing":        {&printer{}, Broken, `with ""`},
		"refusal":        {&printer{stdout: `{"status": 404, "message": "no\u001b[m"}`}, errkind.NotFound, "no"},
		"other status":   {&printer{stdout: `{"status": 302}`}, Broken, "has failed"},
		"crash":          {&printer{stderr: padded("", 1<<20) + "the end", code: 3}, Broken, "status 3: the end"},
	} {
		err := c.ask(t.Context(), Request{})
		if !errors.Is(err, c.kind) {
			t.Errorf("%s: got %v, want %v", name, err, c.kind)
		} else if err != nil && (!strings.Contains(err.Error(), c.part) || strings.Contains(err.Error(), "\x1b")) {
			t.Errorf("%s: got %q, want %q in plain text", name, err, c.part)
		}
		if want := strings.HasPrefix(name, "longer"); c.kind == nil || want {
			if c.wasKilled.Load() != want {
				t.Errorf("%s: killed is not %v", name, want)
			}
		}
	}
}

func TestBadRequests(t *testing.T) {
	for _, c := range []struct {
		Request
		kind error
	}{
		{Request{Dir: padded("", maxName)}, nil},
		{Request{Dir: padded("", maxName+1)}, errkind.Invalid},
		{Request{Dir: "\x00"}, errkind.Invalid},
		{Request{ContextID: "a", Language: "python"}, errkind.Invalid},
		{Request{Env: map[string]string{"A=": ""}}, errkind.Invalid},
	} {
		if err := (&printer{stdout: granted}).ask(t.Context(), c.Request); !errors.Is(err, c.kind) {
			t.Errorf("%.80q: got %v, want %v", c.Request, err, c.kind)
		}
	}
}
