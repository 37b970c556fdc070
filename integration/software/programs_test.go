//go:build lane

package software

import (
	"hardened/integration/internal/rig"
	"testing"
)

const nobody = "--user nobody --env HOME=/tmp"

// run runs run.sh to its end.
func (w workload) run(t *testing.T, runtime string) (string, rig.Result) {
	t.Helper()
	name, args := w.container(t, runtime, "run.sh")
	return name, rig.Run("docker", append([]string{"run"}, args...)...)
}

var programs = []workload{
	{"python", nobody, "8 passed"},
	{"node", nobody, "worker 500500\nchild 42\nwasm 5\nfile intact\nhttp intact"},
	{"java", nobody, "sum 500000500000\nfile mapped\nchild spawned\nhttp served\nattach answered"},
	{"go", nobody, "sum 5050, from C 42"},
	{"gcc", nobody, "sum 5050\nup to date"},
	{"git", nobody, "one\ntwo\nthree\n4 commits"},
	{"dpkg", "", "hello from a package\ngreeter 2750\ninstall ok installed\npurged"},
	{"chromium", nobody, "fetched 6, painted 42\nPNG\n%PDF"},
}

func TestPrograms(t *testing.T) { testEach(t, "hardened", workload.run, programs) }

func TestDebuggers(t *testing.T) {
	testEach(t, "hardened-debug", workload.run, []workload{
		{"gdb", nobody, "argument 21\nreturned 42\nattached 7"},
		{"asan", nobody, "clean\nheap-buffer-overflow\n24 byte(s) leaked"},
	})
}
