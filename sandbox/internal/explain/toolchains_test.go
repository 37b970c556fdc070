package explain

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/testutil/seeded"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode"
)

var recordTo = flag.String("record", "",
	"run the samples with the toolchains on PATH, and write what they print to this file in testdata")

var toolchains = map[string]struct{ file, compile, run string }{
	"c":          {"main.c", "gcc -Wall -o main main.c " + CrashFlags, "./main"},
	"cpp":        {"main.cpp", "g++ -Wall -o main main.cpp " + CrashFlags, "./main"},
	"java":       {"Main.java", "javac Main.java", "java Main"},
	"python":     {"main.py", "python3 -m py_compile main.py", "python3 main.py"},
	"javascript": {"main.js", "node --check main.js", "node main.js"},
	"go":         {"main.go", "go build -trimpath -o main main.go", "./main"},
	"shell":      {"main.sh", "sh -n main.sh", "sh main.sh"},
}

// ending is what a real command did.
type ending struct {
	Status syscall.WaitStatus
	Stderr string
}

func (e ending) report() record.Report {
	if e.Status.Signaled() {
		signal := int(e.Status.Signal())
		return record.Report{Verdict: record.Signaled, Signal: signal, ExitCode: new(128 + signal)}
	}
	return record.Report{Verdict: record.Exited, ExitCode: new(e.Status.ExitStatus())}
}

func execute(t testing.TB, folder, commandLine string) ending {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.Command("sh", "-c", "ulimit -c 0; ulimit -s 8192; exec "+commandLine)
	command.Dir, command.Stderr = folder, &stderr
	err := command.Run()
	if command.ProcessState == nil || command.ProcessState.ExitCode() == 127 && !strings.HasPrefix(commandLine, "sh ") {
		t.Fatalf("%s: %v: %s", commandLine, err, &stderr)
	}
	return ending{command.ProcessState.Sys().(syscall.WaitStatus), strings.ReplaceAll(stderr.String(), folder, "/box")}
}

func write(t testing.TB, folder, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func (s sample) asSource() Source {
	return Source{Language: s.language, Name: toolchains[s.language].file, Text: s.source}
}

func (s sample) isCompilers() bool { return s.kind == CompileError || s.kind == Success }

func (s sample) check(t *testing.T, got Explanation) {
	t.Helper()
	var at string
	if len(got.Diagnostics) > 0 {
		first := got.Diagnostics[0]
		if at = fmt.Sprint(first.Line); strings.Contains(s.at, ":") {
			at += fmt.Sprint(":", first.Column)
		}
	}
	if got.Kind != s.kind || at != s.at || !strings.Contains(got.Summary, s.summary) ||
		!strings.Contains(got.Advice, s.advice) {
		t.Errorf("got %+v\nwant %s at %q, with %q and %q", got, s.kind, s.at, s.summary, s.advice)
	}
}

func recordSamples(t *testing.T) {
	endings := map[string]ending{}
	for name, s := range samples {
		folder, toolchain := t.TempDir(), toolchains[s.language]
		write(t, folder, toolchain.file, s.source)
		if endings[name] = execute(t, folder, toolchain.compile); !s.isCompilers() {
			endings[name] = execute(t, folder, toolchain.run)
		}
	}
	encoded, err := json.MarshalIndent(endings, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	write(t, "testdata", *recordTo, string(encoded)+"\n")
}

func recording(t testing.TB, name string) (endings map[string]ending) {
	encoded, err := os.ReadFile(filepath.Join("testdata", name))
	if err == nil {
		err = json.Unmarshal(encoded, &endings)
	}
	if err != nil {
		t.Fatal(err)
	}
	return endings
}

// The recordings are of gcc 12, Java 17, Python 3.11, Node 20 and Go 1.26 on Debian 12,
// and of Debian 13's own packages.
func TestWhatRealToolchainsPrint(t *testing.T) {
	if *recordTo != "" {
		recordSamples(t)
	}
	for _, file := range []string{"debian-12.json", "debian-13.json"} {
		t.Run(file, func(t *testing.T) {
			endings := recording(t, file)
			for name, s := range samples {
				t.Run(name, func(t *testing.T) {
					if end := endings[name]; s.isCompilers() {
						s.check(t, Compilation(s.asSource(), end.report(), end.Stderr))
					} else {
						s.check(t, Execution(Run{Source: s.asSource(), Report: end.report(), Stderr: end.Stderr}))
					}
				})
			}
		})
	}
}

func FuzzOutput(f *testing.F) {
	ends := recording(f, "debian-13.json")
	for _, name := range slices.Sorted(maps.Keys(ends)) {
		f.Add(samples[name].source, ends[name].Stderr[:min(len(ends[name].Stderr), 2000)])
	}
	f.Add("", CrashMark+" b 0 0 1139\n")
	failed := record.Report{Verdict: record.Exited, ExitCode: new(1)}
	seeded.Fuzz(f, func(t *testing.T, text, printed string) {
		stderr, crash := CutCrash(printed)
		for language, toolchain := range toolchains {
			source := Source{Language: language, Name: toolchain.file, Text: text}
			for _, got := range []Explanation{
				Compilation(source, failed, printed),
				Execution(Run{Source: source, Report: failed, Stderr: stderr, Crash: crash}),
			} {
				shown := got.Summary + got.Advice
				for _, d := range got.Diagnostics {
					shown += d.Message + d.Code
					if d.Line < 1 || d.Line > len(newListing(source).lines) || d.Column < 0 {
						t.Errorf("%s: %+v is outside the source", language, d)
					}
				}
				if got.Kind == Success || strings.ContainsFunc(shown, unicode.IsControl) {
					t.Errorf("%s: %+v", language, got)
				}
			}
		}
	})
}
