package explain

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"hardened/internal/testutil/seeded"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const nullDereference = "#include <stdio.h>\nint *p;\nint main(void) {\n" +
	"  fputs(\"no line end\", stderr);\n  return *p;\n}\n"

// crashed builds a sample with the handler, and runs it.
func crashed(t testing.TB, s sample, flags string) Run {
	folder, toolchain := t.TempDir(), toolchains[s.language]
	write(t, folder, toolchain.file, s.source)
	write(t, folder, CrashHandlerName, CrashHandler)
	end := execute(t, folder, toolchain.compile+" -Wextra -pedantic "+flags+" "+CrashHandlerName)
	if end.Status != 0 || strings.Contains(end.Stderr, CrashHandlerName) {
		t.Fatal(end.Stderr)
	}
	image, err := os.ReadFile(filepath.Join(folder, "main"))
	if err != nil {
		t.Fatal(err)
	}
	end = execute(t, folder, toolchain.run)
	run := Run{Source: s.asSource(), Report: end.report(), Binary: image}
	if run.Stderr, run.Crash = CutCrash(end.Stderr); run.Crash == nil || end.Status.Signal() != run.Crash.signal {
		t.Fatalf("it ended with %v, and printed %q", end.Status.Signal(), end.Stderr)
	}
	return run
}

func TestACrashIsTracedToItsLine(t *testing.T) {
	for name, s := range map[string]sample{
		"null": {"c", nullDereference, Signal, "5", "null pointer (SIGSEGV)", "points to"},
		"wild": {
			"c", "int a[1], i = 1 << 28;\nint main(void) {\n  return a[i];\n}\n",
			Signal, "3", "not its own", "index",
		},
		"division": {
			"c", "int a = 7, b;\nint main(void) {\n  return a / b;\n}\n",
			Signal, "3", "SIGFPE", "right side",
		},
		"in a library": {
			"c", "#include <string.h>\nchar *s;\nint main(void) {\n  return strlen(s) + 1;\n}\n",
			Signal, "4", "null pointer", "",
		},
		"recursion": {
			"c", "int f(volatile int n) { return n < 0 ? 0 : f(n + 1) % 7 + n; }\nint main(void) { return f(0); }\n",
			Signal, "1", "stack overflowed", "recursion",
		},
		"own write": {
			"c", "#include <stdlib.h>\nint write;\nint main(void) {\n  abort();\n}\n",
			Signal, "4", "SIGABRT", "abort",
		},
		"double free": {
			"c", "#include <stdlib.h>\nvoid *volatile p;\nint main(void) {\n  free(p = malloc(1));\n  free(p);\n}\n",
			Exception, "5", "double free", "twice",
		},
		"inlined": {
			"cpp", "#include <vector>\nstd::vector<int> *v;\nint main() {\n  v->push_back(1);\n}\n",
			Signal, "4", "null pointer", "",
		},
		"thrown": {
			"cpp", "#include <vector>\nstd::vector<int> v;\nint main() {\n  return v.at(1);\n}\n",
			Exception, "4", "std::out_of_range", "index",
		},
	} {
		for _, flags := range []string{"-O0 -no-pie", "-O2"} {
			t.Run(name+" "+flags, func(t *testing.T) { s.check(t, Execution(crashed(t, s, flags))) })
		}
	}
}

func TestTheHandlerLeavesNoTraceInStderr(t *testing.T) {
	run := crashed(t, sample{language: "c", source: nullDereference}, "-std=c99 -static")
	if run.Stderr != "no line end" {
		t.Errorf("got %q", run.Stderr)
	}
	for _, stderr := range []string{"plain\n", CrashMark + " is only a mark\n"} {
		if rest, crash := CutCrash(stderr); rest != stderr || crash != nil {
			t.Errorf("%q: got %q and %+v", stderr, rest, crash)
		}
	}
}

func TestTheHandlersSignalOutranksTheExitCode(t *testing.T) {
	_, crash := CutCrash(CrashMark + " 6 ffffffffffffffff")
	got := Execution(Run{Report: ending{Status: syscall.WaitStatus(syscall.SIGSEGV)}.report(), Crash: crash})
	sample{kind: Signal, summary: "SIGABRT"}.check(t, got)
}

func TestAnOddBinaryCostsOnlyTheLine(t *testing.T) {
	run := crashed(t, sample{language: "c", source: nullDereference}, "")
	whole := run.Binary
	file, err := elf.NewFile(bytes.NewReader(whole))
	if err != nil {
		t.Fatal(err)
	}
	lines := int(file.Section(".debug_line").Offset)
	folderCount := lines + bytes.Index(whole[lines:], []byte("\x01\x01\x1f")) + 3
	fileCount := folderCount + 1 + 4*int(whole[folderCount]) + 5
	withHugeCount := func(at int) []byte {
		image := slices.Clone(whole)
		binary.PutUvarint(image[at:], 1<<40)
		return image
	}
	for name, image := range map[string][]byte{
		"none": nil, "text": []byte(nullDereference), "half": whole[:len(whole)/2],
		"countless folders": withHugeCount(folderCount), "countless files": withHugeCount(fileCount),
	} {
		run.Binary = image
		t.Run(name, func(t *testing.T) { sample{kind: Signal, summary: "null pointer"}.check(t, Execution(run)) })
	}
}

func FuzzBinary(f *testing.F) {
	run := crashed(f, sample{language: "c", source: nullDereference}, "-O2")
	f.Add(uint16(0), []byte{})
	f.Add(uint16(40), []byte{0xff, 0xff, 0xff, 0xff})
	seeded.Fuzz(f, func(t *testing.T, at uint16, damage []byte) {
		damaged := run
		damaged.Binary = slices.Clone(run.Binary)
		copy(damaged.Binary[int(at)%len(run.Binary):], damage)
		if got := Execution(damaged); got.Kind != Signal || !strings.Contains(got.Summary, "null pointer") {
			t.Errorf("got %+v", got)
		}
	})
}
