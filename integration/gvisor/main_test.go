// Package gvisor tests isolation = "gvisor" with the node's runsc, or the one that HARDENED_TEST_RUNSC names:
// what it shares with the other isolation, and the boundary that it adds.
package gvisor

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

var (
	fixture rig.Fixture
	// lastKey is the Authorization header that the outside's web server saw last.
	lastKey atomic.Value
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp("build/fetch")
	rig.OrExit(rig.UseRunsc())
	rig.OrExit(fixture.Outside.ServeWeb(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lastKey.Store(r.Header.Get("Authorization"))
		_, _ = fmt.Fprintln(w, "hello from", r.Host)
	})))
	os.Exit(m.Run())
}

func hardened(args ...string) rig.Result { return rig.Run(rig.Hardened, args...) }

// shell returns a request with a writable root of its own.
func shell(t *testing.T, script string) *specs.Spec {
	root := t.TempDir() + "/root"
	check.OK(t, rig.Run("cp", "-a", fixture.Root, root))
	spec := rig.NewSpec(root, "sh", "-c", script)
	spec.Root.Readonly, spec.Annotations = false, map[string]string{}
	return spec
}

// run runs a request with no engine, and returns its id.
func run(t *testing.T, spec *specs.Spec, options ...string) (string, rig.Result) {
	t.Helper()
	id := check.UniqueName("c")
	t.Cleanup(func() { hardened("delete", "--force", id) })
	return id, hardened(slices.Concat([]string{"run", "--bundle", check.Must(rig.WriteBundle(spec))(t)}, options, []string{id})...)
}

// start returns once the container takes commands.
func start(t *testing.T, spec *specs.Spec) string {
	t.Helper()
	id, result := run(t, spec, "--detach")
	check.OK(t, result)
	check.OK(t, hardened("exec", id, "true"))
	return id
}

func control(t *testing.T, spec *specs.Spec) rig.Result {
	t.Helper()
	return rig.Run(rig.Runc, "run", "--bundle", check.Must(rig.WriteBundle(spec))(t), check.UniqueName("control"))
}

// timesDenied returns the count of the denial that begins with a text.
func timesDenied(report record.Report, what string) uint64 {
	for _, denial := range report.Denials {
		if denial.What == what || strings.HasPrefix(denial.What, what+" ") {
			return denial.Count
		}
	}
	return 0
}
