//go:build lane

package sandbox

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox"
	"slices"
	"strings"
	"testing"
)

// debian13 follows [sandbox].
var debian13 = fmt.Sprintf("toolchain = %q", rig.Built("software/root"))

// sample is a language's programs. Each has its own part on a line between start, which prints a line of stdin, and end.
type sample struct {
	language, start, end string
	// deep recurses past a stack of 8 MiB, and hog fills 400 MiB.
	deep, hog, crash, broken string
}

var samples = []sample{
	{
		language: "c", start: "#include <stdio.h>\n#include <stdlib.h>\n" + `char *volatile p, w[99]; int f(int n) { volatile char a[99]; a[0] = n; return n ? f(n - 1) + a[0] : 0; } int main() { fputs(fgets(w, 99, stdin), stdout); fflush(stdout);`,
		end: "}", deep: "f(500000);", hog: "p = malloc(400 << 20); for (long i = 0; i < 400 << 20; i += 4096) p[i] = 1;", crash: "*p = 1;", broken: "missing;",
	},
	{
		language: "cpp", start: "#include <iostream>\n#include <thread>\n#include <vector>\n" + `int f(int n) { volatile char a[99]; a[0] = n; return n ? f(n - 1) + a[0] : 0; } int main() { std::string w; std::cin >> w; std::cout << w << std::endl;`,
		end: "}", deep: "std::thread([] {}).join(); f(500000);", hog: "static std::vector<char> v(400 << 20, 1);", crash: "std::vector<int>().at(1);", broken: "missing;",
	},
	{
		language: "java", start: `public class Solution { static int f(int n) { return n == 0 ? 0 : f(n - 1) + 1; } public static void main(String[] args) { System.out.println(new java.util.Scanner(System.in).next());`,
		end: "} }", deep: "new Object() { { f(1000000); } };", hog: "var all = new java.util.ArrayList<byte[]>(); for (int i = 0; i < 4000; i++) all.add(new byte[100000]);",
		crash: "args[1].length();", broken: "missing();",
	},
	{
		language: "python", start: "import sys; print(input(), flush=True); f = lambda n: n and f(n - 1) + 1",
		deep: "sys.setrecursionlimit(10**6); f(300000)", hog: "x = b'x' * (400 << 20)", crash: "1 / 0",
	},
	{
		language: "javascript", start: `require("fs").writeSync(1, require("fs").readFileSync("/dev/stdin")); const f = n => n && f(n - 1) + 1;`,
		deep: "f(500000);", hog: "Buffer.alloc(400 << 20, 1);", crash: "null.x;",
	},
	{
		language: "go", start: `package main; import "fmt"; var p *int; var all []byte; func f(n int) int { if n == 0 { return 0 }; return f(n-1) + 1 }; func main() { var w string; fmt.Scan(&w); fmt.Println(w)`,
		end: "}", deep: "f(1000000)", hog: "all = make([]byte, 400<<20); for i := 0; i < len(all); i += 4096 { all[i] = 1 }", crash: "*p = 1", broken: "missing()",
	},
	{language: "shell", start: "head -n 1 | cat", deep: "f() { (($1)) && f $(($1 - 1)); }; f 1000; test $(ulimit -s) = 262144", hog: "dd if=/dev/zero of=/dev/null bs=400M count=1", crash: "no-such-command"},
}

func (s sample) with(part string) sandbox.RunRequest {
	return sandbox.RunRequest{Language: s.language, Source: s.start + "\n" + part + "\n" + s.end + "\n", Stdin: "word\n", Expected: new("word")}
}

func TestEveryLanguage(t *testing.T) {
	s := newService(t, "[sandbox]\n"+debian13+unhurried)
	languages, err := s.Languages()
	check.NoError(t, err)
	expectEqual(t, len(languages), len(samples))
	for _, l := range samples {
		t.Run(l.language, func(t *testing.T) { l.test(service{s.Service, t, s.config}) })
	}
}

func (s sample) test(service service) {
	t, line := service.t, strings.Count(s.start, "\n")+2
	expectMark := func(result sandbox.Result, outcome sandbox.Outcome) {
		if marks := result.Explanation.Diagnostics; result.Outcome != outcome || len(marks) == 0 || marks[0].Line != line {
			t.Errorf("want %s at line %d, got %s, %+v, %s", outcome, line, result.Outcome, result.Explanation, result.Stderr)
		}
	}
	plain := service.run(s.with(""))
	expect(t, plain, sandbox.Accepted, record.Exited)
	if len(plain.Denials) > 0 || plain.Stderr != "" {
		t.Errorf("an ordinary program got %+v and %q", plain.Denials, plain.Stderr)
	}
	expect(t, service.run(s.with(s.deep)), sandbox.Accepted, record.Exited)
	expect(t, service.run(s.with(s.hog)), sandbox.RuntimeError, record.MemoryExceeded)
	expectMark(service.run(s.with(s.crash)), sandbox.RuntimeError)
	if s.broken != "" {
		expectMark(service.run(s.with(s.broken)), sandbox.CompileError)
	}
}

func TestJavaFindsTheClassToRun(t *testing.T) {
	result := newService(t, "[sandbox]\n"+debian13+unhurried).run(sandbox.RunRequest{
		Language: "java", Source: "class Helper {}\nclass Sum {\npublic static void main(String[] args) { System.out.print(new Helper().getClass() + \"é\"); } }\nclass Last {}",
	})
	expectEqual(t, result.Stdout, "class Helperé")
}

func TestAThousandMixedRuns(t *testing.T) {
	jobs := slices.Concat(basicJobs(), basicJobs())
	for _, s := range samples {
		jobs = append(jobs, job{s.with(""), sandbox.Accepted, record.Exited})
	}
	mix(t, debian13, jobs, 1000)
}
