package pipeline

import (
	"context"
	"errors"
	"hardened/hooks/record"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/rootfs"
	"io"
	"strings"
	"testing"
)

// fake is a sandbox whose commands print the same to stderr, and exit with code 1.
type fake struct {
	instance.Instance
	stderr string
	err    error
}

func (f fake) Limits() policy.Limits { return policy.Limits{} }

func (f fake) Run(_ context.Context, command runtime.Command) (record.Report, error) {
	_, _ = io.WriteString(command.Stderr, f.stderr)
	return record.Report{Verdict: record.Exited, ExitCode: new(1)}, f.err
}

var languages = map[string]policy.Language{
	"c": {Extensions: []string{".c"}, Source: "main.c", Compile: []string{"./cc"}},
	"java": {
		Extensions: []string{".jav"}, Source: "{name}.java", NamePatterns: []string{`class (\S+)`},
		Run: []string{"./java", "-Xmx{memory_kib}k", "{name}", "{source}"},
	},
	"absent": {Run: []string{"/absent"}},
}

func TestAProgramGetsItsLanguageAndASafeName(t *testing.T) {
	for _, test := range []struct{ asked, filename, text, want string }{
		{"Java", "", "class Sum", "./java -Xmx1024k Sum Sum.java"},
		{"jav", "", "class ../Sum", "./java -Xmx1024k Main Main.java"},
		{"", "a.JAV", "class " + strings.Repeat("a", 129), "./java -Xmx1024k Main Main.java"},
	} {
		p, err := NewProgram(languages, rootfs.Root{}, test.asked, test.filename, test.text)
		if got := strings.Join(p.Expand(p.Run, 1<<20), " "); err != nil || got != test.want {
			t.Errorf("%v: got %q and the error %v", test, got, err)
		}
	}
	for _, asked := range []string{"", "pascal", "absent"} {
		_, err := NewProgram(languages, rootfs.Root{Path: t.TempDir()}, asked, "", "a")
		if !errors.Is(err, errkind.Invalid) {
			t.Errorf("%q: got the error %v", asked, err)
		}
	}
}

func TestAFailedBuildIsExplainedAndLeavesNothingToRun(t *testing.T) {
	p, _ := NewProgram(languages, rootfs.Root{}, "c", "", "a\nb\n")
	built, err := p.Build(t.Context(), fake{stderr: "main.c:2:1: error: no\n"}, "")
	e := built.Explanation
	if err != nil || built.Artefacts != nil || e.Kind != explain.CompileError || e.Diagnostics[0].Line != 2 {
		t.Errorf("got %+v and the error %v", built, err)
	}
}

func TestARefusedCommandIsForbiddenAndKeepsItsRefusal(t *testing.T) {
	refusal := &policy.Refusal{What: "it"}
	_, err := Execute(t.Context(), fake{err: refusal}, runtime.Command{}, Listener{})
	if !errors.Is(err, errkind.Forbidden) || !errors.Is(err, refusal) || err.Error() != refusal.Error() {
		t.Errorf("got the error %v", err)
	}
}

func TestSourceIsDecodedBeforeItIsNamed(t *testing.T) {
	const utf16 = "\xff\xfec\x00l\x00a\x00s\x00s\x00 \x00A\x00\r\x00\n\x00"
	p, err := NewProgram(languages, rootfs.Root{}, "java", "", utf16)
	want := explain.Source{Language: "java", Name: "A.java", Text: "class A\n"}
	if err != nil || p.Submitted != want {
		t.Errorf("got %+v and the error %v", p.Submitted, err)
	}
}
