// Package released is for the tests that hold the product to what it has released. The files api/*.txt list that,
// one promise to a line, and each line begins with its kind.
package released

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// recordVariable names a release. With it set, a check adds what is new to that release's file.
const recordVariable = "HARDENED_RECORD_RELEASE"

// Check fails the test for each released line of a kind that the product no longer has.
func Check(t *testing.T, kind string, current []string) {
	t.Helper()
	CheckFunc(t, kind, current, func(released, current string) bool { return released == current })
}

// CheckFunc is Check for lines that can grow. keeps reports whether a current line keeps a released one's promise.
func CheckFunc(t *testing.T, kind string, current []string, keeps func(released, current string) bool) {
	t.Helper()
	promised := read(t, kind)
	for _, line := range promised {
		if !slices.ContainsFunc(current, func(now string) bool { return keeps(line, now) }) {
			t.Errorf("this was released, and has gone or changed: %s %s", kind, line)
		}
	}
	if release := os.Getenv(recordVariable); release != "" {
		added := slices.DeleteFunc(current, func(line string) bool { return slices.Contains(promised, line) })
		record(t, release, kind, added)
	} else if len(promised) == 0 {
		t.Errorf("no release lists anything of the kind %q", kind)
	}
}

// Root returns the top folder of the module.
func Root(t *testing.T) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("no go.mod is above the test's folder", err)
	return ""
}

func read(t *testing.T, kind string) (lines []string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(Root(t), "api", "*.txt")) // the pattern is sound
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(content)) {
			if rest, ok := strings.CutPrefix(strings.TrimSpace(line), kind+" "); ok {
				lines = append(lines, rest)
			}
		}
	}
	return lines
}

// record appends in one write, since the tests of several packages run at once.
func record(t *testing.T, release, kind string, lines []string) {
	t.Helper()
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(kind + " " + line + "\n")
	}
	path := filepath.Join(Root(t), "api", release+".txt")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		t.Fatal(err)
	}
	_, err = file.WriteString(text.String())
	if err := errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
}
