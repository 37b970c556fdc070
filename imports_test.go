package hardened

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	output, err := exec.Command("go", append([]string{"list", "-tags", "seccomp,runc_nocriu,urfave_cli_no_docs"}, args...)...).Output()
	if err != nil {
		t.Fatalf("go list %v: %v", args, err)
	}
	return strings.Fields(string(output))
}

func TestImportsRunOneWay(t *testing.T) {
	const (
		upward = "imports run from cmd to sandbox to runtime to hooks to policy"
		heavy  = "the runtime starts several times for each container, and pays for all that it links"
		pure   = "policy only decides"
	)
	for packages, banned := range map[string]map[string]string{
		"./policy/...": {
			"hardened/hooks": upward, "hardened/runtime": upward,
			"github.com/opencontainers/runc/libcontainer": pure, "runtime/cgo": pure, "net": pure, "os/exec": pure,
		},
		"./hooks/...":   {"hardened/runtime": upward},
		"./runtime/...": {"hardened/sandbox": upward, "hardened/hooks/monitor": "the runtime needs only the monitor's client", "hardened/hooks": upward + ", and use only its record types"},
		"./cmd/hardened": {
			"hardened/hooks/monitor": heavy, "github.com/cilium/ebpf": heavy, "net/http": heavy, "crypto/tls": heavy, "testing": "it is shipped",
			"hardened/runtime/shim": heavy, "hardened/sandbox": heavy,
		},
		"./cmd/containerd-shim-hardened-v1": {"hardened/hooks/monitor": heavy, "testing": "it is shipped"},
		"./cmd/hardenedd":                   {"testing": "it is shipped", "hardened/runtime": "the monitor runs no container"},
	} {
		dependencies := goList(t, "-deps", packages)
		for name, why := range banned {
			goList(t, name) // a ban on a package that is gone would hold for ever
			if slices.Contains(dependencies, name) {
				t.Errorf("%s imports %s, but %s", packages, name, why)
			}
		}
	}
	for _, name := range goList(t, "-f", `{{join .Imports " "}}`, "./policy/...", "./hooks/internal/assess") {
		if name == "os" || name == "io/fs" || name == "path/filepath" {
			t.Errorf("a package that only decides imports %s", name)
		}
	}
}
