package deptest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// list returns the lines that go list prints at the module's root.
func list(t *testing.T, args ...string) []string {
	t.Helper()
	const tags = "-tags=seccomp,runc_nocriu,urfave_cli_no_docs,lane,guest"
	cmd := exec.Command("go", slices.Concat([]string{"list", tags}, args)...)
	cmd.Dir = "../../.."
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list %v: %v", args, err)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}
