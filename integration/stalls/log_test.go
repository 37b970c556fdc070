// Package stalls tests that a monitor whose writes do not return still kills, on the real kernel.
package stalls

import (
	"errors"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"hardened/internal/linux"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	os.Exit(m.Run())
}

func hardened(args ...string) rig.Result { return rig.Run(rig.Hardened, args...) }

// blockLog makes the monitor's next entry block, with the log's lock held. The entry fails at a limit on the size of
// files, and the backlog to which it then goes is a FIFO that nobody reads. The result frees the log, and returns
// the entry that was blocked.
func blockLog(t *testing.T) (free func() string) {
	monitor := rig.MonitorPID()
	if monitor == 0 {
		t.Fatal("there is no monitor")
	}
	var usual unix.Rlimit
	check.NoError(t, unix.Mkfifo(layout.AuditBacklog, 0o600))
	check.NoError(t, unix.Prlimit(monitor, unix.RLIMIT_FSIZE, nil, &usual))
	check.NoError(t, unix.Prlimit(monitor, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil))
	free = sync.OnceValue(func() string {
		check.NoError(t, unix.Prlimit(monitor, unix.RLIMIT_FSIZE, &usual, nil))
		backlog := check.Must(os.OpenFile(layout.AuditBacklog, os.O_RDONLY|unix.O_NONBLOCK, 0))(t)
		defer backlog.Close()
		return string(check.Must(io.ReadAll(backlog))(t))
	})
	t.Cleanup(func() { free() })
	return free
}

func TestABudgetKillsWhileTheAuditLogIsBlocked(t *testing.T) {
	check.NodeConfig(t, "[profiles.default]\nlimits.cpu_time = '2s'")
	id := check.UniqueName("stall")
	dir := t.TempDir()
	cue, pidFile := filepath.Join(dir, "cue"), filepath.Join(dir, "pid")
	check.NoError(t, unix.Mkfifo(cue, 0o666))
	// The denial of the mount blocks the log before the budget runs out.
	spec := rig.NewSpec(fixture.Root, "sh", "-c", "read cue </root/cue; probe mount & while :; do :; done")
	spec.Mounts = append(spec.Mounts, specs.Mount{Source: dir, Destination: "/root", Options: []string{"rbind"}})
	bundle := check.Must(rig.WriteBundle(spec))(t)
	t.Cleanup(func() { hardened("delete", "--force", id) })
	check.OK(t, hardened("run", "--detach", "--pid-file", pidFile, "--bundle", bundle, id))
	pid := check.Must(strconv.Atoi(string(check.Must(os.ReadFile(pidFile))(t))))(t)
	process := os.NewFile(uintptr(check.Must(unix.PidfdOpen(pid, 0))(t)), "pidfd")
	defer process.Close()

	free := blockLog(t)
	check.NoError(t, os.WriteFile(cue, []byte("\n"), 0))
	check.NoError(t, rig.Await(func() error {
		if !linux.IsReadable(process) {
			return errors.New("the container runs on")
		}
		return nil
	}))

	check.Contains(t, free(), `"event":"denial"`)
	check.Verdict(t, id, record.CPUExceeded)
	check.Contains(t, check.OK(t, hardened("audit", "--json")), `"event":"denial"`, `"event":"kill"`, `"event":"end"`)
	check.OK(t, hardened("audit", "verify"))
}
