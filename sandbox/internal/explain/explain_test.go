package explain

import (
	"errors"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/llm"
	"hardened/internal/node/budget"
	"hardened/internal/testutil/modeltest"
	"hardened/policy"
	"reflect"
	"strings"
	"testing"
)

func TestEndsThatTheSandboxBringsAbout(t *testing.T) {
	limits := &policy.Limits{
		Memory:  256 << 20,
		Budgets: policy.Budgets{CPUMS: 1500, WallMS: 10_000, Output: 16 << 20, Upload: 3 << 20, DiskWrite: 5 << 30},
	}
	ended := func(verdict record.Verdict, cause policy.Code, cpuMS int64) record.Report {
		usage := record.Usage{WallMS: 10_000, CPUMS: cpuMS}
		return record.Report{Verdict: verdict, Cause: cause, Reason: "did a thing", Limits: limits, Usage: usage}
	}
	for _, test := range []struct {
		report          record.Report
		kind            Kind
		summary, advice string
	}{
		{ended(record.CPUExceeded, codes.Budget, 0), BudgetSpent, "its 1.5 s of CPU time.", "loop"},
		{ended(record.Timeout, codes.Budget, 3), BudgetSpent, "10 s of running time", "waiting"},
		{ended(record.Timeout, codes.Budget, 9000), BudgetSpent, "10 s of running time", "loop"},
		{ended(record.Timeout, "", 3), BudgetSpent, "was stopped: did a thing.", "waiting"}, // a command's own limit
		{ended(record.MemoryExceeded, codes.Memory, 0), BudgetSpent, "256 MiB of memory", "recursion"},
		{ended(record.OutputExceeded, codes.Budget, 0), BudgetSpent, "16 MiB of output", "prints"},
		{ended(record.DiskExceeded, codes.Budget, 0), BudgetSpent, "5 GiB of writes", "file"},
		{ended(record.UploadExceeded, codes.Budget, 0), BudgetSpent, "3 MiB of uploads", "sends"},
		{ended(record.PolicyViolation, codes.OneProgram, 0), Denied, "it did a thing.", "Threads"},
		{ended(record.PolicyViolation, codes.Write, 0), Denied, "it did a thing.", "write no files"},
		{ended(record.PolicyViolation, codes.FatalSyscall, 0), Denied, "it did a thing.", "no need"},
		{ended(record.MonitorLost, "", 0), SandboxFailure, "did a thing", "Try again"},
	} {
		// What the program printed changes nothing.
		source := Source{Language: "shell", Name: "main.sh"}
		got := Execution(Run{Source: source, Report: test.report, Stderr: "main.sh: 1: a: not found\n"})
		sample{kind: test.kind, summary: test.summary, advice: test.advice}.check(t, got)
	}
	got := Compilation(Source{Language: "cpp"}, record.Report{Verdict: record.MemoryExceeded}, "")
	sample{kind: BudgetSpent, summary: "The compiler", advice: "template"}.check(t, got)
}

func TestEachBudgetThatKillsIsExplained(t *testing.T) {
	for _, b := range budget.All {
		if b.Verdict != "" {
			got := Execution(Run{Report: record.Report{Verdict: b.Verdict, Cause: codes.Budget}})
			sample{kind: BudgetSpent, summary: b.Noun, advice: "Look for"}.check(t, got)
		}
	}
}

func TestADenialIsBlamedOnlyIfTheProgramComplainedOfOne(t *testing.T) {
	run := Run{
		Source: Source{Language: "shell", Name: "main.sh", Text: "echo >/a\n"},
		Report: record.Report{
			Verdict: record.Exited, ExitCode: new(2), Denials: []record.Denial{{Kind: record.WriteDenial, What: "/a"}},
		},
	}
	sample{kind: ExitCode, advice: "denied it a write (/a)"}.check(t, Execution(run))
	run.Stderr = "main.sh: 1: cannot create /a: Read-only file system\n"
	sample{kind: Denied, at: "1", summary: "cannot create", advice: "denied it a write (/a)"}.check(t, Execution(run))
	run.Report.ExitCode = new(0)
	sample{kind: Success, advice: "denied it a write (/a)"}.check(t, Execution(run))
}

func TestAnUnknownLanguageGetsWhatCanBeRead(t *testing.T) {
	source := Source{Language: "pascal", Name: "/box/main.pas", Text: "begin\n  a\n"}
	failed := record.Report{Verdict: record.Exited, ExitCode: new(1)}
	placed := Compilation(source, failed, "Compiling\nmain.pas:2:3: unknown a\n")
	sample{kind: CompileError, at: "2:3", summary: "unknown a"}.check(t, placed)
	sample{kind: CompileError, summary: "it went wrong"}.check(t, Compilation(source, failed, "it went wrong\n"))
	got := Compilation(source, failed, strings.Repeat("main.pas:1: a\nmain.pas:2: b\n", 1000))
	if len(got.Diagnostics) != maxDiagnostics {
		t.Errorf("got %d diagnostics", len(got.Diagnostics))
	}
}

func TestDifference(t *testing.T) {
	long := strings.Repeat("é", 1000)
	for _, test := range []struct {
		expected, actual string
		tolerance        float64
		summary, advice  string // none if they agree
	}{
		{"1\n\n2\n", "1 \r\n\r\n2\n\n\n", 0, "", ""},
		{"0.5 a 1000000", "0.5000001  a 1.0000001e6", 1e-6, "", ""},
		{"1\n2\n3", "1\n5\n4", 0, `Line 2 of your output is "5", but should be "2".`, "by hand"},
		{"1\n2", "1\n\n2", 0, `Line 2 of your output is ""`, ""},
		{"1", "", 0, "printed nothing", ""},
		{"1\n2", "1\n", 0, `too soon. Line 2 should be "2"`, ""},
		{"1", "1\n\x1b[2J", 0, `Line 2 is "\x1b[2J"`, "standard error"},
		{"YES", "Yes", 0, "Line 1", "capital"},
		{"1 2", " 1 2", 0, "Line 1", "spacing"},
		{"3.1416", "3.14159", 0, "Line 1", "rounding"},
		{"5", "The sum is 5", 0, "Line 1", "prompts"},
		{"1", "1.1", 1e-6, "Line 1", ""},
		{"1", "NaN", 1e-6, "Line 1", ""},
		{"inf", "1", 1e-6, "Line 1", ""},
		{"1 2", "1 2 3", 1e-6, "Line 1", ""},
		{long + "a" + long, long + "b" + long, 0, `is "…` + long[:40] + "b", ""},
	} {
		got := Difference(test.expected, test.actual, test.tolerance)
		want := sample{kind: WrongAnswer, summary: test.summary, advice: test.advice}
		if test.summary == "" {
			want.kind = Success
		}
		want.check(t, got)
		if len(got.Summary) > maxText {
			t.Errorf("%.20q against %.20q: got %+v", test.actual, test.expected, got)
		}
	}
}

func TestATutorOnlyAddsANote(t *testing.T) {
	source := Source{Language: "python", Text: "print(1 // 0)"}
	before := Explanation{Kind: Exception, Summary: "It divided by zero.", Diagnostics: []Diagnostic{{Line: 1}}}
	server := modeltest.New(t,
		modeltest.Text(`{"note": "It is correct.", "kind": "success"}`),
		modeltest.Text(`{"note": "Look at\nthe\u001b zero."}`))
	got, err := before.WithTutorNote(t.Context(), server.Client(), source)
	if !errors.Is(err, llm.ErrMalformed) || !reflect.DeepEqual(got, before) {
		t.Errorf("got %+v, %v", got, err)
	}
	want := before
	want.TutorNote = `Look at the\x1b zero.`
	got, err = before.WithTutorNote(t.Context(), server.Client(), source)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	sent := server.Requests()[1].Messages[1].Content
	if !strings.Contains(sent, source.Text) || !strings.Contains(sent, before.Summary) {
		t.Errorf("sent %s", sent)
	}
	got, err = Explanation{Kind: Success}.WithTutorNote(t.Context(), modeltest.New(t).Client(), source)
	if err != nil || got.TutorNote != "" {
		t.Errorf("got %+v, %v", got, err)
	}
}
