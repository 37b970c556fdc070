package frontapi

import (
	"context"
	"errors"
	"hardened/internal/fdpass"
	"hardened/policy"
	"hardened/sandbox"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/registry"
	"hardened/sandbox/internal/wire"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func pair(t *testing.T, kind int) (one, other *net.UnixConn) {
	t.Helper()
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	one, _ = fdpass.UnixConn(fds[0])
	other, _ = fdpass.UnixConn(fds[1])
	t.Cleanup(func() { _ = errors.Join(one.Close(), other.Close()) })
	return one, other
}

func serve(t *testing.T, root Root) Client {
	t.Helper()
	fronts, roots := pair(t, unix.SOCK_SEQPACKET)
	go root.Serve(roots)
	return Client{fronts}
}

type runFunc func(context.Context, sandbox.RunRequest, sandbox.Progress) (sandbox.Result, error)

// runner panics at any other call.
type runner struct {
	access.Backend
	run runFunc
}

func (r runner) Run(ctx context.Context, run sandbox.RunRequest, p sandbox.Progress) (sandbox.Result, error) {
	return r.run(ctx, run, p)
}

func remote(t *testing.T, run runFunc) access.Backend {
	t.Helper()
	return serve(t, Root{Backend: runner{run: run}}).Root().Backend
}

func TestARunPassesWithEveryByteAndItsOwner(t *testing.T) {
	odd := strings.Repeat("\xff\x00<", wire.MaxPart)
	request := func() sandbox.RunRequest {
		cases := []sandbox.Case{{Stdin: odd}, {Expected: new("")}, {Expected: &odd}}
		return sandbox.RunRequest{Language: "c", Source: odd, Command: []string{"", "\xfe"}, Cases: cases}
	}
	result := sandbox.Result{Cases: []sandbox.CaseResult{{Execution: sandbox.Execution{Stderr: odd}}}}
	result.Execution = sandbox.Execution{Stdout: odd, ExitCode: new(0)}
	owner := registry.Owner{Name: "submitter:alice", Caller: "alice", Quota: 3}
	backend := remote(t, func(ctx context.Context, got sandbox.RunRequest, p sandbox.Progress) (sandbox.Result, error) {
		if !reflect.DeepEqual(got, request()) || registry.OwnerOf(ctx) != owner {
			t.Error("the request has changed on its way")
		}
		p.Stage(sandbox.Stage{Detail: "begun;"})
		p.Output(sandbox.Stderr, []byte(odd))
		return result, nil
	})
	var heard strings.Builder
	sent := request()
	got, err := backend.Run(registry.WithOwner(t.Context(), owner), sent, sandbox.Progress{
		Stage:  func(stage sandbox.Stage) { heard.WriteString(stage.Detail) },
		Output: func(_ sandbox.Stream, chunk []byte) { heard.Write(chunk) },
	})
	if err != nil || !reflect.DeepEqual(got, result) || heard.String() != "begun;"+odd {
		t.Errorf("got another result, the error %v, or %d bytes of progress", err, heard.Len())
	}
	if !reflect.DeepEqual(sent, request()) {
		t.Error("the caller's own request has changed")
	}
}

func TestAnErrorKeepsItsKindAndItsRefusal(t *testing.T) {
	refusal := &policy.Refusal{What: "it", Why: "no", Code: "code"}
	backend := remote(t, func(context.Context, sandbox.RunRequest, sandbox.Progress) (sandbox.Result, error) {
		return sandbox.Result{}, errkind.Classify(refusal)
	})
	if _, err := backend.Languages(); err == nil {
		t.Error("a call that panicked has succeeded")
	}
	_, err := backend.Run(t.Context(), sandbox.RunRequest{}, sandbox.Progress{})
	if got, _ := errors.AsType[*policy.Refusal](err); !errors.Is(err, errkind.Forbidden) || *got != *refusal {
		t.Errorf("got %#v", err)
	}
}

func TestACancelledCallReturnsOnceRootHasLetGo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan bool, 1)
	backend := remote(t, func(ctx context.Context, _ sandbox.RunRequest, _ sandbox.Progress) (sandbox.Result, error) {
		cancel()
		<-ctx.Done()
		ended <- true
		return sandbox.Result{}, errors.New("ended")
	})
	_, err := backend.Run(ctx, sandbox.RunRequest{}, sandbox.Progress{})
	if !errors.Is(err, context.Canceled) || len(ended) == 0 {
		t.Errorf("got %v, and %d have ended", err, len(ended))
	}
}

func TestRootHoldsAMessageToItsBounds(t *testing.T) {
	c := serve(t, Root{})
	const cutShort = "EOF" // so its size has passed
	for _, test := range []struct {
		head
		want string
	}{
		{head{Kind: "format"}, "no call"},
		{head{Kind: run.name, JSON: toRoot.json}, cutShort},
		{head{Kind: run.name, JSON: toRoot.json + 1}, "at most"},
		{head{Kind: run.name, JSON: -1}, "at most"},
		{head{Kind: run.name, JSON: 2, Texts: []int{1, toRoot.texts - 1}}, cutShort},
		{head{Kind: run.name, JSON: 2, Texts: []int{1, toRoot.texts}}, "at most"},
		{head{Kind: run.name, JSON: 2, Texts: []int{-1, 1}}, "at most"},
	} {
		conn, err := c.connect()
		if err != nil {
			t.Fatal(err)
		}
		_ = errors.Join(wire.Write(conn, test.head, nil), conn.CloseWrite())
		if _, err := readAnswer(conn, sandbox.Progress{}, nil); !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
		_ = conn.Close()
	}
	for _, name := range []string{"..", "a/b", strings.Repeat("a", 256)} {
		if _, err := c.Root().Lasting(lasting.Owner{Name: name}).List(t.Context()); !errors.Is(err, errkind.Invalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// dialler hands out one connection, and says when that is closed.
type dialler struct {
	lasting.Backend
	*net.UnixConn
	closed chan struct{}
}

func (d dialler) Dial(context.Context, string, uint16) (net.Conn, error) { return d, nil }

func (d dialler) Close() error {
	close(d.closed)
	return d.UnixConn.Close()
}

func TestADialledConnectionIsInUseUntilTheFrontClosesIt(t *testing.T) {
	near, far := pair(t, unix.SOCK_STREAM)
	d := dialler{UnixConn: near, closed: make(chan struct{})}
	c := serve(t, Root{Lasting: func(lasting.Owner) lasting.Backend { return d }})
	ctx, cancel := context.WithCancel(t.Context())
	conn, err := c.Root().Lasting(lasting.Owner{}).Dial(ctx, "id", 80)
	if err != nil {
		t.Fatal(err)
	}
	cancel() // which is only for the dialling
	_, _ = io.WriteString(conn, "ping")
	_ = conn.(duplex).CloseWrite()
	_, _ = io.Copy(far, io.LimitReader(far, 5))
	_ = far.CloseWrite()
	if echo, err := io.ReadAll(conn); string(echo) != "ping" {
		t.Errorf("got %q and the error %v", echo, err)
	}
	select {
	case <-d.closed:
		t.Error("root has closed it early")
	default:
	}
	_ = conn.Close()
	<-d.closed
}
