package faults

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// A hook holds the create at a known point, so that the race is lost every time unless the delete waits.
func TestADeleteWaitsForACreateThatIsUnderWay(t *testing.T) {
	setProfile(t, "")
	before := cleanSlate(t)
	for _, command := range []string{"delete --force", "delete"} {
		b := newBox(t, idle)
		spec := rig.NewSpec(fixture.Root, "sh", "-c", idle)
		spec.Hooks = &specs.Hooks{CreateRuntime: []specs.Hook{{
			Path: "/bin/sh", Args: []string{"sh", "-c", `echo held >"$0/out"; /bin/sleep 0.5`, b.dir},
		}}}
		bundle := check.Must(rig.WriteBundle(spec))(t)
		created := make(chan rig.Result)
		go func() { created <- hardened("create --bundle", bundle, b.id) }()
		check.Eventually(t, "held", b.out)
		check.OK(t, hardened(command, b.id))
		check.OK(t, <-created)
		check.Fails(t, hardened("state", b.id), "does not exist")
		check.Contains(t, eventsOf(t, b.id), "create", "delete")
	}
	checkNothingIsLeft(t, before)
}

func TestNoRaceOfCreateAndDeleteLosesAContainer(t *testing.T) {
	setProfile(t, "")
	before := cleanSlate(t)
	random := dice()
	for range rounds(12, 120) {
		var racers sync.WaitGroup
		for range 3 {
			b, delay := newBox(t, idle), time.Duration(random.IntN(100))*time.Millisecond
			racers.Go(func() {
				var create sync.WaitGroup
				create.Go(func() { check.Prints(t, hardened("create --bundle", b.bundle, b.id), "") })
				time.Sleep(delay)
				check.Prints(t, hardened("delete --force", b.id), "")
				create.Wait()
				check.Prints(t, hardened("delete --force", b.id), "") // the first may have come before the create
			})
		}
		racers.Wait()
	}
	check.Equal(t, "containers that the monitor has", strings.Count(check.OK(t, hardened("status")), "box-"), 0)
	checkNothingIsLeft(t, before)
}

func TestARunThatEndsLateLeavesTheNextContainerOfItsIDAlone(t *testing.T) {
	setProfile(t, "")
	b := newBox(t, "echo running >/root/out; "+idle)
	run := exec.Command(rig.Hardened, "run", "--bundle", b.bundle, b.id)
	check.NoError(t, run.Start())
	check.Eventually(t, "running", b.out)
	check.NoError(t, run.Process.Signal(syscall.SIGSTOP))
	check.OK(t, hardened("delete --force", b.id))

	// In another cgroup, or a failure to remove that would save it.
	spec := rig.NewSpec(fixture.Root, "sh", "-c", idle)
	spec.Linux.CgroupsPath = "/" + check.UniqueName("box")
	pidFile := b.dir + "/pid"
	check.OK(t, hardened("run --detach --pid-file", pidFile, "--bundle", check.Must(rig.WriteBundle(spec))(t), b.id))
	check.NoError(t, run.Process.Signal(syscall.SIGCONT))
	_ = run.Wait()
	pid := check.Must(strconv.Atoi(string(check.Must(os.ReadFile(pidFile))(t))))(t)
	check.Contains(t, check.OK(t, hardened("state", b.id)), `"running"`, strconv.Itoa(pid))
}
