package libct

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runc/libcontainer/system"
	"github.com/opencontainers/runc/libcontainer/utils"
)

// TestMain prints the job when libcontainer starts this program as an init.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == InitCommand {
		_, job, err := readInitJob()
		fmt.Printf("%s %v", job.EarlyFilter, err)
		return
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// runningContainer returns the state folder of a container whose first process is the test's own.
// It has no namespace and no cgroup, so nothing here needs root.
func runningContainer(t *testing.T) string {
	var state libcontainer.State
	state.InitProcessPid = os.Getpid()
	state.InitProcessStartTime = must(system.Stat(os.Getpid())).StartTime
	state.CgroupPaths = map[string]string{}
	state.Config = configs.Config{
		Rootfs:          "/",
		RootlessCgroups: true,
		Cgroups: &cgroups.Cgroup{
			Path: "/hardened-no-such-cgroup", Rootless: true, Resources: &cgroups.Resources{},
		},
		Seccomp: &configs.Seccomp{ListenerMetadata: "token"},
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, StateFile), must(json.Marshal(state)), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestInitFindsItsJobAmongLibcontainersDescriptors(t *testing.T) {
	for _, hasConsole := range []bool{false, true} {
		container := must(libcontainer.Load(filepath.Split(runningContainer(t))))
		output := must(os.Create(filepath.Join(t.TempDir(), "output")))
		process := &libcontainer.Process{Stdout: output, ExtraFiles: []*os.File{os.Stdin}}
		if hasConsole {
			_, process.ConsoleSocket, _ = utils.NewSockPair("console")
		}
		must(PrepareInit(process, new(container.Config()), []byte("filter"), nil))
		err := container.Start(process) // it fails, since our init stops short
		if got := must(io.ReadAll(io.NewSectionReader(output, 0, 1000))); string(got) != "filter <nil>" {
			t.Errorf("with a console: %t; init read %q (%v)", hasConsole, got, err)
		}
	}
}

func TestAProcessKeepsTheLimitOnLockedMemoryThatWeGot(t *testing.T) {
	own := configs.Rlimit{Type: lockedMemory.Type, Soft: 1, Hard: 2}
	for want, given := range map[configs.Rlimit][]configs.Rlimit{lockedMemory: nil, own: {own}} {
		process := &libcontainer.Process{Rlimits: given}
		must(PrepareInit(process, &configs.Config{}, nil, nil))
		if len(process.Rlimits) != 1 || process.Rlimits[0] != want {
			t.Errorf("got %v, want %v", process.Rlimits, want)
		}
	}
}

func TestATicketReachesOnlyItsOwnHandlesListeners(t *testing.T) {
	dir := runningContainer(t)
	first, second := must(LoadWithTicket(dir, "1")), must(LoadWithTicket(dir, "2"))
	got := [2]string{first.Config().Seccomp.ListenerMetadata, second.Config().Seccomp.ListenerMetadata}
	if got != [2]string{"token/1", "token/2"} {
		t.Errorf("got %q", got)
	}
}

func TestConfigSharesTheResourcesThatAFailedSetGoesBackTo(t *testing.T) {
	container := must(libcontainer.Load(filepath.Split(runningContainer(t))))
	container.Config().Cgroups.SkipDevices = true
	if !container.Config().Cgroups.SkipDevices {
		t.Error("Config returns a deep copy")
	}
}

func TestAContainerWithoutTheStateFileDoesNotExist(t *testing.T) {
	dir := runningContainer(t)
	if err := os.Remove(filepath.Join(dir, StateFile)); err != nil {
		t.Fatal(err)
	}
	if _, err := LoadWithTicket(dir, "1"); !errors.Is(err, libcontainer.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
