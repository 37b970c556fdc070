package sandbox

import (
	"context"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestASandboxKeepsItsFilesBetweenCommandsAndNoProcess(t *testing.T) {
	s := newService(t, "").under("white")
	result, err := s.Exec(t.Context(), s.id, sandbox.ExecRequest{
		Command: []string{"sh", "-c", `cat > kept; echo "$WORD $HOME" >> kept; setsid sleep 200 & echo done >/dev/stderr`}, Env: []string{"WORD=a", "HOME=b"}, Stdin: "in\n",
	}, sandbox.Progress{})
	check.NoError(t, err)
	expectEqual(t, result.Stderr, "done\n")
	expectEqual(t, s.shell("cat kept; echo $WORD; cat /proc/[0-9]*/comm"), "in\na b\n\nlauncher\nsh")

	check.NoError(t, s.Destroy(s.id))
	report := why(t, s.id)
	expectEqual(t, fmt.Sprint(report.Verdict, " ", report.Usage.Execs), "exited 2")
	expectError(t, s.Destroy(s.id), sandbox.ErrNotFound, s.id)
}

func TestOutputArrivesWhileTheCommandRuns(t *testing.T) {
	s := newService(t, "").under("judge")
	stdin, answer := io.Pipe()
	result, err := s.Exec(t.Context(), s.id, sandbox.ExecRequest{Command: []string{"sh", "-c", "echo question; read -r x; echo $x >&2"}, Input: stdin},
		sandbox.Progress{Output: func(stream sandbox.Stream, _ []byte) {
			if stream == sandbox.Stdout {
				_, second := s.Exec(t.Context(), s.id, sandbox.ExecRequest{Command: []string{"true"}}, sandbox.Progress{})
				expectError(t, second, sandbox.ErrBusy, "one at a time")
				_, _ = io.WriteString(answer, "answer\n")
			}
		}})
	check.NoError(t, err)
	check.NoError(t, answer.Close())
	expectEqual(t, result.Stderr, "answer\n")
}

func TestACommandsEndLeavesItsSandboxAlive(t *testing.T) {
	s := newService(t, `profiles.adversarial.limits.exec_time = "200ms"`).create(sandbox.Confinement{Profile: "white", MemoryBytes: 64 << 20})
	late, err := s.Exec(t.Context(), s.id, sandbox.ExecRequest{Command: []string{"sh", "-c", "sleep 200 & sleep 200"}, TimeoutMS: 100}, sandbox.Progress{})
	check.NoError(t, err)
	expect(t, late, sandbox.RuntimeError, record.Timeout)
	check.Contains(t, late.Reason, "100ms")

	timed := s.under("adversarial")
	for range 2 {
		later := timed.exec("sleep", "200")
		expect(t, later, sandbox.RuntimeError, record.Timeout)
		check.Contains(t, later.Reason, "limits.exec_time")
	}

	ctx, giveUp := context.WithCancel(t.Context())
	_, err = s.Exec(ctx, s.id, sandbox.ExecRequest{Command: []string{"sh", "-c", "echo; sleep 200"}}, sandbox.Progress{Output: func(sandbox.Stream, []byte) { giveUp() }})
	expectError(t, err, context.Canceled, "")

	expect(t, s.exec("./probe", "allocate", "128"), sandbox.RuntimeError, record.MemoryExceeded)
	expect(t, s.exec("false"), sandbox.RuntimeError, record.Exited)
	expectEqual(t, len(s.exec("touch", "/usr/x").Denials), 1)
	expectEqual(t, len(s.exec("true").Denials), 0)
}

func TestAKilledSandboxIsNeverRestarted(t *testing.T) {
	s := newService(t, "").under("judge")
	expect(t, s.exec("sh", "-c", "echo last > words; /bin/true; /bin/true"), sandbox.RuntimeError, record.PolicyViolation)
	_, err := s.Exec(t.Context(), s.id, sandbox.ExecRequest{Command: []string{"true"}}, sandbox.Progress{})
	expectError(t, err, sandbox.ErrEnded, "policy_violation")
	expectError(t, s.PutFile(s.id, "x", strings.NewReader("")), sandbox.ErrEnded, "")
	described, err := s.Sandbox(s.id)
	check.NoError(t, err)
	expectEqual(t, described.Verdict, record.PolicyViolation)
	words, err := s.GetFile(s.id, "words")
	check.NoError(t, err)
	expectEqual(t, string(words), "last\n")
}

func TestDestroyEndsACommand(t *testing.T) {
	s := newService(t, "").under("white")
	destroyed := make(chan error, 1)
	_, err := s.Exec(t.Context(), s.id, sandbox.ExecRequest{Command: []string{"sh", "-c", "echo; sleep 200"}},
		sandbox.Progress{Output: func(sandbox.Stream, []byte) { go func() { destroyed <- s.Destroy(s.id) }() }})
	expectError(t, err, sandbox.ErrEnded, "destroyed")
	check.NoError(t, <-destroyed)
	expectEqual(t, len(sandboxProcesses()), 0)
}

func TestIdleSandboxesMakeRoomAndBusyOnesStay(t *testing.T) {
	s := newService(t, "[sandbox]\nsandboxes = 1\nidle_time = \"1s\"").under("white")
	_, err := s.Create(t.Context(), sandbox.Confinement{})
	expectError(t, err, sandbox.ErrBusy, "destroy one")
	expect(t, s.exec("sleep", "1.5"), sandbox.Accepted, record.Exited)
	check.NoError(t, rig.Await(func() error {
		_, err := s.Create(t.Context(), sandbox.Confinement{})
		return err
	}))
	_, err = s.Sandbox(s.id)
	expectError(t, err, sandbox.ErrNotFound, "idle")
}

func TestTighterModesHold(t *testing.T) {
	s := newService(t, "")
	loose, tight := s.under("white"), s.create(sandbox.Confinement{Profile: "white", Network: "blocked", Filesystem: "read_only"})
	const connect = "connect tcp 127.0.0.1:9"
	expectEqual(t, loose.probe(connect)+" "+tight.probe(connect), "ECONNREFUSED EPERM")
	expectEqual(t, loose.shell("touch x"), "")
	check.Contains(t, tight.shell("touch x"), "Read-only")
}

func TestTheProfilesOtherTermsHoldForLaunchedCommands(t *testing.T) {
	s := newService(t, `sandbox.profiles = ["adversarial", "listed", "few", "gray", "black", "agent", "terse"]
		profiles.terse = { extends = "white", syscalls = ["openat", "newfstatat", "fstat", "pread64", "access", "arch_prctl", "set_tid_address"] }
		profiles.few = { extends = "white", limits.execs = 1 }
		profiles.listed = { extends = "white", programs = ["/bin/sh", "/usr/bin/id"] }`)
	refusal := func(box session, command ...string) error {
		_, err := box.Exec(t.Context(), box.id, sandbox.ExecRequest{Command: command}, sandbox.Progress{})
		return err
	}

	crowded := s.under("adversarial")
	expectEqual(t, crowded.shell("for i in 1 2 3 4; do sleep 200 & done"), "")
	check.Contains(t, crowded.shell("for i in 1 2 3 4 5; do sleep 200 & done"), "fork")

	few := s.under("few")
	check.NoError(t, refusal(few, "true"))
	expectError(t, refusal(few, "true"), sandbox.ErrForbidden, "limits.execs")

	listed := s.under("listed")
	expectEqual(t, listed.shell("id -u"), "1000")
	check.Contains(t, listed.shell("/usr/bin/env"), "Permission denied")
	expectError(t, refusal(listed, "env"), sandbox.ErrForbidden, "programs")

	terse := s.under("terse")
	expect(t, terse.exec("true"), sandbox.Accepted, record.Exited)
	check.Contains(t, fmt.Sprint(terse.exec("mkdir", "x").Denials), "mkdir")

	expect(t, s.under("gray").exec("touch", "x"), sandbox.RuntimeError, record.PolicyViolation)
	expectEqual(t, s.under("agent").shell("echo a > x; cat x"), "a")

	filtered := s.under("black")
	expectEqual(t, strings.Contains(filtered.shell("echo sk-0123456789abcdefghij"), "0123"), false)
	_, err := filtered.GetFile(filtered.id, "probe")
	expectError(t, err, sandbox.ErrForbidden, "filter")
	expectEqual(t, slices.ContainsFunc(s.Sandboxes(), func(b sandbox.Sandbox) bool { return b.ID == filtered.id }), true)
}

func TestACommandGetsItsScopeAndReachesOnlyItsMocks(t *testing.T) {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "from the mock") }))
	defer mock.Close()
	s := newService(t, fmt.Sprintf(`[profiles.red]
		network.mocks = { "bank.example" = %q }
		tools.online = { programs = ["/bin/bash", "/bin/cat"], allow = ["bank.example"] }
		tools.offline = { programs = ["/usr/bin/env", "/bin/bash"], allow = [] }`, mock.Listener.Addr())).under("red")
	const fetch = `exec 3<>/dev/tcp/bank.example/80 && printf 'GET / HTTP/1.1\r\nHost: bank.example\r\nConnection: close\r\n\r\n' >&3 && cat <&3`
	for range 2 {
		check.Contains(t, s.exec("bash", "-c", fetch).Stdout, "from the mock")
		offline := s.exec("env", "bash", "-c", fetch)
		expectEqual(t, offline.Stdout, "")
		check.Contains(t, fmt.Sprint(offline.Denials), "bank.example")
	}
}
