package check

import (
	"os"
	"testing"
)

// NodeFile replaces a file of the private host until the test ends. One that was missing is left empty.
func NodeFile(t testing.TB, path, text string) {
	t.Helper()
	before, _ := os.ReadFile(path)
	NoError(t, os.WriteFile(path, []byte(text), 0o644))
	t.Cleanup(func() { NoError(t, os.WriteFile(path, before, 0o644)) })
}
