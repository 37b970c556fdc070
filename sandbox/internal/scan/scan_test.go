package scan

import (
	"fmt"
	"hardened/internal/testutil/seeded"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
)

// sample is a part of a file in testdata, where a line that must be found ends in its «rule».
// The marks are model-labelled.
type sample struct {
	language, name, source string
	want                   []string
}

var mark = regexp.MustCompile(` «(\w+)»`)

func samples(t testing.TB) (all []sample) {
	for _, language := range slices.Sorted(maps.Keys(languages)) {
		file, err := os.ReadFile("testdata/" + strings.TrimSuffix(language, "pp") + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		for _, part := range strings.Split("\n"+string(file), "\n-- ")[1:] {
			name, marked, _ := strings.Cut(part, "\n")
			s := sample{language: language, name: name, source: mark.ReplaceAllString(marked, "") + "\n"}
			for i, line := range strings.Split(marked, "\n") {
				if m := mark.FindStringSubmatch(line); m != nil {
					s.want = append(s.want, fmt.Sprint(i+1, " ", m[1]))
				}
			}
			all = append(all, s)
		}
	}
	return all
}

func summarise(result Result) (found []string) {
	for _, finding := range result.Findings {
		found = append(found, fmt.Sprint(finding.Line, " ", finding.Rule))
	}
	return found
}

func TestSamples(t *testing.T) {
	for _, s := range samples(t) {
		withCRLF := strings.ReplaceAll(s.source, "\n", "\r\n")
		for form, source := range map[string]string{"LF": s.source, "CRLF": withCRLF} {
			result := Source(s.language, source)
			got := summarise(result)
			if !slices.Equal(got, s.want) || (result.Class == Plain) != strings.HasPrefix(s.name, "plain") {
				t.Errorf("%s, %s, with %s: %s for %q, want %q", s.language, s.name, form, result.Class, got, s.want)
			}
		}
	}
}

func TestAFindingSaysWhereAndWhy(t *testing.T) {
	got := Source("python", "x = 1\n  import socket # \x1b[2J\n")
	want := Finding{
		Line: 2, Class: Ambiguous, Rule: "network", Why: "uses the network (socket)", Code: `import socket # \x1b[2J`,
	}
	if got.Class != Ambiguous || !slices.Equal(got.Findings, []Finding{want}) {
		t.Errorf("got %+v", got)
	}
}

func TestEveryLineEndEndsAComment(t *testing.T) {
	for language, source := range map[string]string{
		"c": "//\rfork();", "java": "//\rnew ProcessBuilder();", "python": "#\rimport socket",
		"javascript": "//\u2028eval(x)",
	} {
		if got := Source(language, source); got.Class != Ambiguous {
			t.Errorf("%s: got %+v", language, got)
		}
	}
}

func TestManyFindingsHideNoGraverOne(t *testing.T) {
	got := Source("c", strings.Repeat("fork();\n", 1000)+"ptrace();")
	if got.Class != Suspicious || len(got.Findings) != maxFindings+1 || got.Findings[maxFindings].Line != 1001 {
		t.Errorf("got %s for %q", got.Class, summarise(got))
	}
}

func TestWhatIsNotReadIsAmbiguous(t *testing.T) {
	for language, source := range map[string]string{
		"rust":       "fn main() {}",
		"c":          strings.Repeat(" ", MaxSourceSize+1),
		"python":     strings.Repeat(`f"{`, 100_000),
		"javascript": strings.Repeat("`${", 100_000),
		"shell":      strings.Repeat("(", maxScriptSize),
	} {
		if got := Source(language, source); got.Class != Ambiguous || got.Findings[0].Rule != unread.name {
			t.Errorf("%s: got %+v", language, got)
		}
	}
}

// BenchmarkRepetition shows that a scan is linear: the rates at the two sizes should be alike.
func BenchmarkRepetition(b *testing.B) {
	for _, language := range slices.Sorted(maps.Keys(languages)) {
		for _, size := range []int{16 << 10, 64 << 10} {
			b.Run(fmt.Sprint(language, "/", size), func(b *testing.B) {
				units := []string{
					"a.", "a(", "from a.", "import a,", `"`, `R"`, `\u`, "/*", "/[", "-->",
					"1'", "\\\n", "f|", "$(", "$((", "a ", "`",
				}
				b.SetBytes(int64(size * len(units)))
				for b.Loop() {
					for _, unit := range units {
						Source(language, strings.Repeat(unit, size/len(unit)))
					}
				}
			})
		}
	}
}

func FuzzSource(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(s.source)
	}
	seeded.Fuzz(f, func(t *testing.T, source string) {
		for language := range languages {
			result := Source(language, source)
			if (result.Class == Plain) != (len(result.Findings) == 0) {
				t.Errorf("%s: %+v", language, result)
			}
			for _, finding := range result.Findings {
				if finding.Line > strings.Count(source, "\n")+1 ||
					strings.ContainsFunc(finding.Why+finding.Code, unicode.IsControl) {
					t.Errorf("%s: %+v", language, finding)
				}
			}
		}
	})
}
