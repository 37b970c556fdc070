//go:build lane

package software

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const nobody = "--user nobody --env HOME=/tmp"

// workload is one program's job.
type workload struct {
	// name is that of its folder, which the container has as /case.
	name  string
	image *image
	// options are for docker run, and are split at spaces.
	options string
	// want is all that it must print.
	want string
}

// copyOf copies a folder of testdata, so that every user can read it whatever the checkout's modes are.
func copyOf(t *testing.T, folder string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), folder)
	check.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", folder))))
	return dir
}

// container returns a new name, and the arguments with which docker runs one of the scripts under it.
func (w workload) container(t *testing.T, runtime, script string) (name string, args []string) {
	t.Helper()
	check.NoError(t, w.image.load())
	name = check.UniqueName(w.name)
	t.Cleanup(func() { rig.Run("docker", "rm", "--force", name) })
	return name, slices.Concat(
		[]string{"--name", name, "--runtime", runtime, "--workdir", "/tmp"},
		[]string{"--volume", copyOf(t, w.name) + ":/case:ro", "--volume", copyOf(t, "bin") + ":/usr/local/bin:ro"},
		w.image.volumes, strings.Fields(w.options), []string{w.image.name, "sh", "-eu", "/case/" + script})
}

// method takes a workload to its end under a runtime. It returns the container's name and how the work went.
type method func(w workload, t *testing.T, runtime string) (string, rig.Result)

// run runs run.sh to its end.
func (w workload) run(t *testing.T, runtime string) (string, rig.Result) {
	t.Helper()
	name, args := w.container(t, runtime, "run.sh")
	return name, rig.Run("docker", append([]string{"run"}, args...)...)
}

// start leaves server.sh running, and returns the container's name.
func (w workload) start(t *testing.T, runtime string) string {
	t.Helper()
	name, args := w.container(t, runtime, "server.sh")
	check.OK(t, rig.Run("docker", append([]string{"run", "--detach"}, args...)...))
	return name
}

// serve runs client.sh beside the server, and then stops the server as an engine does.
func (w workload) serve(t *testing.T, runtime string) (string, rig.Result) {
	t.Helper()
	name := w.start(t, runtime)
	result := rig.Run("docker", "exec", name, "sh", "-eu", "/case/client.sh")
	stop(t, name)
	result.Stderr += "\nthe server: " + logs(name)
	return name, result
}

func logs(name string) string {
	result := rig.Run("docker", "logs", name)
	return result.Stdout + "\n" + result.Stderr
}

func stop(t *testing.T, name string) {
	t.Helper()
	check.OK(t, rig.Run("docker", "stop", "-t", strconv.Itoa(int(rig.Patience().Seconds())), name))
}

// testEach runs each workload under runc and then under the runtime. They must print and end alike.
func testEach(t *testing.T, runtime string, do method, workloads []workload) {
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			controlName, control := do(w, t, "runc")
			check.Prints(t, control, w.want)
			if t.Failed() {
				t.Fatal("that was under runc")
			}
			name, result := do(w, t, runtime)
			check.Prints(t, result, w.want)
			exitCode := check.OK(t, rig.Run("docker", "inspect", "--format", "{{.State.ExitCode}}", controlName))
			checkUnharmed(t, name, exitCode)
			checkComplaints(t, w, result.Stderr, control.Stderr)
		})
	}
}

// checkUnharmed checks that a container ended by itself and raised nothing, and logs what it was denied.
func checkUnharmed(t *testing.T, name, exitCode string) {
	t.Helper()
	report := check.Verdict(t, name, record.Exited)
	// The reason would also tell of a child that was killed for lack of memory.
	check.Equal(t, "reason", report.Reason, "exited with code "+exitCode)
	check.Equal(t, "risk", report.Risk, record.LowRisk)
	if len(report.Indicators) > 0 {
		t.Errorf("false indicators: %v", report.Indicators)
	}
	t.Logf("profile %s, peak memory %d MiB, %d denials",
		report.Profile, report.Usage.MemoryPeakBytes>>20, len(report.Denials))
	for _, denial := range report.Denials {
		t.Logf("denied %s: %s, %d×", denial.Kind, denial.What, denial.Count)
	}
}
