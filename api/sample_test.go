package api

import (
	"errors"
	"hardened/internal/released"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The sample was written against the first release, and is never edited to pass.
func TestAProgramOfTheReleaseBuildsThroughReplace(t *testing.T) {
	root, dir := released.Root(t), t.TempDir()
	err := os.CopyFS(dir, os.DirFS("testdata/sample"))
	for _, name := range []string{"go.mod", "go.sum"} { // what `go mod tidy` would give, with no download
		content, readErr := os.ReadFile(filepath.Join(root, name))
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
	run := func(args ...string) string {
		command := exec.Command("go", args...)
		command.Dir = dir
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, output)
		}
		return string(output)
	}
	run("mod", "edit", "-module=sample", "-require=hardened@v0.0.0", "-replace=hardened="+root)
	const want = "memory 268435456, tasks 64\nrefused: true\n"
	if got := run("run", buildTags, "."); got != want {
		t.Errorf("the sample printed %q, want %q", got, want)
	}
}
