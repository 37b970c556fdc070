// Package shim tests the shim's task API under containerd's own client, beside runc's shim.
// The containerd is the one on PATH, or that in the folder which HARDENED_TEST_CONTAINERD names.
package shim

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var (
	fixture rig.Fixture
	daemon  *rig.Containerd
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	if dir := os.Getenv("HARDENED_TEST_CONTAINERD"); dir != "" {
		rig.PrependPath(dir)
	}
	var err error
	daemon, err = rig.StartBareContainerd(fixture.Root)
	rig.OrExit(err)
	os.Exit(m.Run())
}

func ctr(words string, more ...string) rig.Result { return rig.RunCmd(ctrCommand(words, more...)) }

func ctrCommand(words string, more ...string) *exec.Cmd {
	return exec.Command("ctr", append(strings.Fields(words), more...)...)
}

// task is a container that is removed when its test ends. Its runtime is runc, hardened or hardened-PROFILE.
type task struct {
	t           *testing.T
	runtime, id string
}

func newTask(t *testing.T, runtime string) task {
	k := task{t, runtime, check.UniqueName("task")}
	t.Cleanup(k.remove)
	return k
}

func underBoth(t *testing.T, test func(t *testing.T, runtime string)) {
	for _, runtime := range []string{"runc", "hardened"} {
		t.Run(runtime, func(t *testing.T) { test(t, runtime) })
	}
}

func (k task) command(options string, command ...string) *exec.Cmd {
	runtime := "--runtime io.containerd." + k.runtime + ".v1 "
	if k.runtime == "runc" {
		runtime = "--runc-binary " + rig.Runc + " "
	}
	return ctrCommand("run "+runtime+options, slices.Concat([]string{rig.CRIImage, k.id}, command)...)
}

func (k task) run(options string, command ...string) rig.Result {
	return rig.RunCmd(k.command(options, command...))
}

func (k task) start(options string) task {
	k.t.Helper()
	check.OK(k.t, k.run("--detach --null-io "+options, "sleep", "600"))
	return k
}

func (k task) execCommand(options string, command ...string) *exec.Cmd {
	return ctrCommand("tasks exec --exec-id "+check.UniqueName("exec")+" "+options+" "+k.id, command...)
}

func (k task) exec(command ...string) rig.Result { return rig.RunCmd(k.execCommand("", command...)) }

func (k task) remove() {
	ctr("tasks delete --force", k.id)
	ctr("containers delete", k.id)
}

// row is the id, pid and status, or nothing once the task is gone.
func (k task) row() []string {
	for line := range strings.Lines(ctr("tasks list").Stdout) {
		if fields := strings.Fields(line); fields[0] == k.id {
			return fields
		}
	}
	return nil
}

func (k task) status() string { return "<" + strings.Join(k.row(), " ") + ">" }

func (k task) shimPID() string {
	k.t.Helper()
	return check.OK(k.t, rig.Run("ps", "-o", "ppid=", k.row()[1]))
}

// pin makes the runtime hardened-PROFILE known.
func pin(t *testing.T, profile string) string {
	check.NodeConfig(t, `selectable = ["`+profile+`"]`)
	link := filepath.Join(rig.ShimLinks, "containerd-shim-hardened-"+profile+"-v1")
	check.OK(t, rig.Run("ln", "-sf", rig.Shim, link))
	return "hardened-" + profile
}
