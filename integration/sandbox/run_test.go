package sandbox

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/sandbox"
	"math"
	"strings"
	"testing"
)

func TestEachEndingHasItsOutcomeVerdictAndRecord(t *testing.T) {
	s := newService(t, "")
	for name, c := range map[string]struct {
		source  string
		limits  sandbox.Confinement
		outcome sandbox.Outcome
		verdict record.Verdict
		says    string
		line    int
	}{
		"success":       {source: "int main() { return 0; }", outcome: sandbox.Accepted, verdict: record.Exited},
		"exit code 139": {source: "int main() { return 139; }", verdict: record.Exited, says: "139"},
		"compile error": {source: "int main() {\nreturn missing; }", outcome: sandbox.CompileError, verdict: record.Exited, line: firstLine + 1},
		"null pointer":  {source: "int *volatile p;\nint main() {\n*p = 1; }", verdict: record.Signaled, says: "null", line: firstLine + 2},
		"assertion":     {source: "int main(int n, char **v) {\nassert(n == 9); }", verdict: record.Signaled, says: "n == 9", line: firstLine + 1},
		"endless loop":  {source: "int main() { for (;;); }", limits: sandbox.Confinement{CPUMS: 200}, verdict: record.CPUExceeded, says: "CPU"},
		"sleep":         {source: "int main() { pause(); }", limits: sandbox.Confinement{WallMS: 200}, verdict: record.Timeout},
		"memory hog": {
			source: "char *volatile p; int main() { for (int i = 0; i < 99; i++) memset(p = malloc(1 << 20), 1, 1 << 20); }",
			limits: sandbox.Confinement{MemoryBytes: 32 << 20}, verdict: record.MemoryExceeded, says: "32 MiB",
		},
		"flood":  {source: `int main() { for (int i = 0; i < 200000; i++) printf("%99d\n", i); }`, verdict: record.OutputExceeded},
		"socket": {source: "int main() { socket(AF_INET, SOCK_STREAM, 0); }", verdict: record.PolicyViolation, says: "socket"},
		"fork":   {source: "int main() { fork(); }", verdict: record.PolicyViolation, says: "another process"},
		"vfork":  {source: "int main() { if (!vfork()) _exit(0); }", verdict: record.PolicyViolation, says: "another process"},
		"exec":   {source: `int main() { execl("/bin/true", "true", NULL); }`, verdict: record.PolicyViolation, says: "another program"},
	} {
		t.Run(name, func(t *testing.T) {
			request := inC(c.source)
			if request.Confinement = c.limits; c.outcome == "" {
				c.outcome = sandbox.RuntimeError
			}
			result, err := s.Run(t.Context(), request, sandbox.Progress{})
			check.NoError(t, err)
			expect(t, result, c.outcome, c.verdict)
			check.Contains(t, result.Explanation.Summary, c.says)
			if marks := result.Explanation.Diagnostics; c.line != 0 && (len(marks) == 0 || marks[0].Line != c.line) {
				t.Errorf("want line %d marked, got %+v", c.line, marks)
			}
			if strings.Contains(result.Stderr, "hardened-crash") {
				t.Errorf("the crash handler shows in %q", result.Stderr)
			}
			if c.limits != (sandbox.Confinement{}) {
				check.Contains(t, result.Hint, "the request's own")
			}
			recorded := why(t, result.AuditID)
			expectEqual(t, fmt.Sprint(recorded.Verdict, recorded.Reason, *recorded.ExitCode, recorded.Usage), fmt.Sprint(result.Verdict, result.Reason, *result.ExitCode, result.Usage))
		})
	}
}

func TestOneProgramIsJudgesRuleAndNotTheLaunchers(t *testing.T) {
	s := newService(t, "")
	request := inC(`int main() { return system("echo child"); }`)
	expect(t, s.run(request), sandbox.RuntimeError, record.PolicyViolation)
	request.Profile = "adversarial"
	expectEqual(t, s.run(request).Stdout, "child\n")

	judged := s.under("judge")
	for range 3 {
		expectEqual(t, judged.probe("sleep 1"), "ok") // it has threads
	}
	expect(t, judged.exec("./probe", "start", "/bin/true"), sandbox.RuntimeError, record.PolicyViolation)
}

func TestCompilerHasASandboxOfItsOwn(t *testing.T) {
	s := newService(t, "")
	result := s.run(inC(`int main() { return access("main.c", F_OK) == 0; }`))
	expect(t, result, sandbox.Accepted, record.Exited)
	compiler := result.Stages[2].Compilation
	expectEqual(t, why(t, compiler.AuditID).Profile+" "+why(t, result.AuditID).Profile, "compile judge")

	included := s.run(inC(fmt.Sprintf("#include %q\n", s.config)))
	expect(t, included, sandbox.CompileError, record.Exited)
	check.Contains(t, included.Stderr, "No such file")
}

func TestStackGrowsToTheMemoryLimit(t *testing.T) {
	s := newService(t, "")
	request := inC("int down(int n) { volatile char frame[1024]; frame[0] = n; return n ? down(n - 1) + frame[0] : 0; }\nint main() { down(100000); }")
	expect(t, s.run(request), sandbox.Accepted, record.Exited)
	request.MemoryBytes = 64 << 20
	expectEqual(t, s.run(request).Outcome, sandbox.RuntimeError)
}

func TestCasesAreJudgedEachInANewSandbox(t *testing.T) {
	request := inShell("test -e seen && echo again; touch seen; read -r n; test $n = 0 && exit 3; echo \"$n.0004  \"")
	request.Tolerance = 0.001
	for _, c := range [][2]string{{"1", "1"}, {"2", "2.0004\r\n\n"}, {"3", "4"}, {"0", ""}} {
		request.Cases = append(request.Cases, sandbox.Case{Stdin: c[0] + "\n", Expected: &c[1]})
	}
	s := newService(t, "")
	result := s.run(request)
	expect(t, result, sandbox.WrongAnswer, record.Exited)
	var outcomes []sandbox.Outcome
	for _, c := range result.Cases {
		outcomes = append(outcomes, c.Outcome)
	}
	expectEqual(t, fmt.Sprint(outcomes), "[accepted accepted wrong_answer runtime_error]")
	expectEqual(t, result.AuditID, result.Cases[2].AuditID)

	request.Cases, request.Tolerance = request.Cases[:1], 0
	expectEqual(t, s.run(request).Outcome, sandbox.WrongAnswer)
}

func TestLongOutputIsStreamedAndComparedWholeButKeptInPart(t *testing.T) {
	text := strings.Repeat("0123456789\n", 300_000)
	var streamed strings.Builder
	request := sandbox.RunRequest{Command: []string{"cat", "/dev/stdin"}, Stdin: text, Expected: &text}
	s := newService(t, "")
	result, err := s.Run(t.Context(), request, sandbox.Progress{Output: func(_ sandbox.Stream, chunk []byte) { streamed.Write(chunk) }})
	check.NoError(t, err)
	expect(t, result, sandbox.Accepted, record.Exited)
	if streamed.String() != text || !result.IsTruncated || result.Stdout != text[:sandbox.MaxKeptOutput] {
		t.Errorf("streamed %d bytes and kept %d", streamed.Len(), len(result.Stdout))
	}
	request.Stdin += "more"
	expectEqual(t, s.run(request).Outcome, sandbox.WrongAnswer)
}

func TestSourceFromWindowsRuns(t *testing.T) {
	result := newService(t, "").run(sandbox.RunRequest{Filename: "HELLO.SH", Source: "\ufeffif true; then\r\necho $1\r\nfi\r\n", Command: []string{"hi"}})
	expectEqual(t, result.Stdout+result.Stderr, "hi\n")
}

func TestALanguageIsConfig(t *testing.T) {
	s := newService(t, `[sandbox.languages.sorted]
		extensions = [".txt"]
		source = "lines.txt"
		prepare = ["sh", "-c", "mkdir .cache && echo b > .cache/more"]
		compile = ["sort", "-o", "sorted", "{source}", ".cache/more"]
		artefacts = ["sorted"]
		run = ["cat", "sorted"]
		limits = { memory = "300MiB", cpu_time = "1s" }
		[sandbox.languages.c]
		compile = ["no-such-compiler"]
		[sandbox.languages.shell]
		profile = "judge"
		limits.cpu_time = "1h"`)
	result := s.run(sandbox.RunRequest{Filename: "x.txt", Source: "c\na\n"})
	expectEqual(t, fmt.Sprint(result.Stdout, result.Limits.Memory>>20, result.Limits.CPUMS), "a\nb\nc\n300 1000")

	_, err := s.Run(t.Context(), inC("int main() {}"), sandbox.Progress{})
	expectError(t, err, sandbox.ErrInvalid, "no-such-compiler")
	_, err = s.Run(t.Context(), inShell("true"), sandbox.Progress{})
	expectError(t, err, sandbox.ErrForbidden, "ceilings.cpu_time")
}

func TestBadRequestsSayWhatIsWrong(t *testing.T) {
	s := newService(t, "")
	command := []string{"true"}
	confined := func(c sandbox.Confinement) sandbox.RunRequest {
		return sandbox.RunRequest{Command: command, Confinement: c}
	}
	for _, c := range []struct {
		request sandbox.RunRequest
		kind    error
		says    string
	}{
		{sandbox.RunRequest{}, sandbox.ErrInvalid, "needs source"},
		{inShell(" \n"), sandbox.ErrInvalid, "empty"},
		{sandbox.RunRequest{Source: "x"}, sandbox.ErrInvalid, "needs its language"},
		{sandbox.RunRequest{Source: "x", Language: "cobol"}, sandbox.ErrInvalid, "valid: c, cpp, go"},
		{sandbox.RunRequest{Source: "x", Filename: "x.cob"}, sandbox.ErrInvalid, "extension"},
		{sandbox.RunRequest{Command: []string{"a\x00"}}, sandbox.ErrInvalid, "NUL"},
		{sandbox.RunRequest{Command: command, Tolerance: math.NaN()}, sandbox.ErrInvalid, "tolerance"},
		{sandbox.RunRequest{Command: command, Stdin: "x", Cases: make([]sandbox.Case, 1)}, sandbox.ErrInvalid, "with cases"},
		{confined(sandbox.Confinement{MemoryBytes: 1}), sandbox.ErrInvalid, "least memory"},
		{confined(sandbox.Confinement{CPUMS: -1}), sandbox.ErrInvalid, "least cpu_time"},
		{confined(sandbox.Confinement{Network: "none"}), sandbox.ErrInvalid, "network mode"},
		{inShell(strings.Repeat("#", sandbox.MaxSourceSize+1)), sandbox.ErrTooLarge, "1MiB"},
		{sandbox.RunRequest{Command: command, Cases: make([]sandbox.Case, sandbox.MaxCases+1)}, sandbox.ErrTooLarge, "100 cases"},
		{sandbox.RunRequest{Command: command, Stdin: strings.Repeat(" ", sandbox.MaxInputSize+1)}, sandbox.ErrTooLarge, "16MiB"},
		{sandbox.RunRequest{Command: []string{strings.Repeat("x", sandbox.MaxCommandSize+1)}}, sandbox.ErrTooLarge, "64KiB"},
		{confined(sandbox.Confinement{Profile: "default"}), sandbox.ErrForbidden, "under [sandbox]"},
		{confined(sandbox.Confinement{Profile: "nope"}), sandbox.ErrForbidden, "one of: adversarial"},
		{confined(sandbox.Confinement{MemoryBytes: 257 << 20}), sandbox.ErrForbidden, "only tighten"},
		{confined(sandbox.Confinement{WallMS: 10_001}), sandbox.ErrForbidden, "only tighten"},
		{confined(sandbox.Confinement{Network: "localhost_only"}), sandbox.ErrForbidden, "only tighten"},
		{confined(sandbox.Confinement{Filesystem: "writable"}), sandbox.ErrForbidden, "only tighten"},
	} {
		_, err := s.Run(t.Context(), c.request, sandbox.Progress{})
		expectError(t, err, c.kind, c.says)
	}
	missing := s.run(sandbox.RunRequest{Command: []string{"no-such-program"}})
	expectEqual(t, *missing.ExitCode, 127)
	check.Contains(t, missing.Stderr, "no-such-program")
}

// hold starts a run that lasts until its context ends, and returns once that runs.
func (s service) hold(ctx context.Context) <-chan error {
	running, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		request := sandbox.RunRequest{Command: []string{"sh", "-c", "echo; sleep 200"}, Confinement: sandbox.Confinement{Profile: "white"}}
		_, err := s.Run(ctx, request, sandbox.Progress{Output: func(sandbox.Stream, []byte) { close(running) }})
		ended <- err
	}()
	select {
	case <-running:
	case err := <-ended:
		s.t.Fatalf("it did not run: %v", err)
	}
	return ended
}

func TestAFullServiceTurnsRunsAwayUntilOneIsGivenUp(t *testing.T) {
	s := newService(t, "[sandbox]\nconcurrency = 1\nqueue = 0")
	ctx, giveUp := context.WithCancel(t.Context())
	ended := s.hold(ctx)
	_, err := s.Run(t.Context(), inShell("true"), sandbox.Progress{})
	expectError(t, err, sandbox.ErrBusy, "try again")
	giveUp()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	expect(t, s.run(inShell("true")), sandbox.Accepted, record.Exited)
}

func TestCloseEndsWhatIsUnderWay(t *testing.T) {
	s := newWarmService(t, "")
	s.under("white")
	ended := s.hold(t.Context())
	check.NoError(t, s.Close())
	check.Contains(t, fmt.Sprint(<-ended), "shutting down")
}
