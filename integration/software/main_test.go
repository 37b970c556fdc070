//go:build lane

// Package software runs Debian's builds of real programs under the built-in profiles, through Docker.
// Each has a folder in testdata, whose scripts make it do real work and print the result.
package software

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	image      = "software"
	nodeConfig = `selectable = ["debug", "compile", "judge"]
profiles.compile.filesystem.writable = ["/out"]`
)

var (
	root    = rig.Built("software/root")
	outside *rig.Outside
)

func TestMain(m *testing.M) {
	outside = rig.SetUp("software").Outside
	rig.OrExit(os.WriteFile(layout.ConfigFile, []byte(nodeConfig), 0o644))
	_, err := rig.StartDocker()
	rig.OrExit(err)
	rig.OrExit(rig.ImportImage(root, image))
	os.Exit(m.Run())
}

// workload is one program's job.
type workload struct {
	// name is that of its folder, which the container has as /case.
	name string
	// options are for docker run, and are split at spaces.
	options string
	// want is all that it must print.
	want string
}

// folder returns a copy of the workload's files, which every user can read whatever the checkout's modes are.
func (w workload) folder(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "case")
	check.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", w.name))))
	return dir
}

// container returns a new name, and the arguments with which docker runs one of the scripts under it.
func (w workload) container(t *testing.T, runtime, script string) (name string, args []string) {
	t.Helper()
	name = check.UniqueName(w.name)
	t.Cleanup(func() { rig.Run("docker", "rm", "--force", name) })
	return name, slices.Concat(
		[]string{"--name", name, "--runtime", runtime, "--volume", w.folder(t) + ":/case:ro", "--workdir", "/tmp"},
		strings.Fields(w.options), []string{image, "sh", "-eu", "/case/" + script})
}

// method takes a workload to its end under a runtime. It returns the container's name and how the work went.
type method func(w workload, t *testing.T, runtime string) (string, rig.Result)

// testEach shows runc's result beside a failure, to tell whose fault it is.
func testEach(t *testing.T, runtime string, do method, workloads []workload) {
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			name, result := do(w, t, runtime)
			check.Prints(t, result, w.want)
			checkUnharmed(t, name)
			if t.Failed() {
				_, control := do(w, t, "runc")
				t.Logf("under runc: %v", control)
			}
		})
	}
}

// checkUnharmed checks that a container ended well, and logs what it was denied.
func checkUnharmed(t *testing.T, name string) {
	t.Helper()
	report := check.Verdict(t, name, record.Exited)
	// The reason would also tell of a child that was killed for lack of memory.
	check.Equal(t, "reason", report.Reason, "exited with code 0")
	check.Equal(t, "risk", report.Risk, record.LowRisk)
	t.Logf("profile %s, peak memory %d MiB, %d denials", report.Profile, report.Usage.MemoryPeakBytes>>20, len(report.Denials))
	for _, denial := range report.Denials {
		t.Logf("denied %s: %s, %d×", denial.Kind, denial.What, denial.Count)
	}
}
