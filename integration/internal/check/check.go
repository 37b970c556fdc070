// Package check has the assertions of the integration tests.
package check

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

// NoError ends the test if there is an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must unwraps a function's results: check.Must(f())(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		NoError(t, err)
		return value
	}
}

// Equal compares two values.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Contains looks for each part in a text.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// OK ends the test unless a command succeeded, and returns its output.
func OK(t testing.TB, result rig.Result) string {
	t.Helper()
	NoError(t, result.Err())
	return result.Stdout
}

// Prints checks that a command succeeded with exactly this output.
func Prints(t testing.TB, result rig.Result, want string) {
	t.Helper()
	if result.Code != 0 || result.Stdout != want {
		t.Errorf("want the output %q from %v", want, result)
	}
}

// Fails checks that a command failed, and said each of the parts.
func Fails(t testing.TB, result rig.Result, parts ...string) {
	t.Helper()
	if result.Code == 0 {
		t.Errorf("want a failure from %v", result)
	}
	Contains(t, result.Stdout+result.Stderr, parts...)
}

// Eventually waits until a text contains what is wanted.
func Eventually(t testing.TB, want string, text func() string) {
	t.Helper()
	NoError(t, rig.Await(func() error {
		if got := text(); !strings.Contains(got, want) {
			return fmt.Errorf("still no %q in:\n%s", want, got)
		}
		return nil
	}))
}

// Verdict waits for a container's verdict, and returns its report.
func Verdict(t testing.TB, container string, want record.Verdict) record.Report {
	t.Helper()
	var report record.Report
	NoError(t, rig.Await(func() (err error) {
		if report, err = rig.Why(container); err == nil && report.Verdict == record.Running && want != record.Running {
			err = fmt.Errorf("%s is still running", container)
		}
		return err
	}))
	if report.Verdict != want {
		t.Errorf("want the verdict %s, got %+v", want, report)
	}
	return report
}

// NodeConfig replaces the node's config until the test ends.
func NodeConfig(t testing.TB, text string) {
	t.Helper()
	before, _ := os.ReadFile(layout.ConfigFile)
	NoError(t, os.MkdirAll(layout.ConfigDir, 0o755))
	NoError(t, rig.WriteConfig(layout.ConfigFile, isolationLine()+text))
	t.Cleanup(func() { NoError(t, os.WriteFile(layout.ConfigFile, before, 0o644)) })
}

var names atomic.Int64

// UniqueName returns a name that is no prefix of another.
func UniqueName(prefix string) string { return fmt.Sprintf("%s-%04d", prefix, names.Add(1)) }
