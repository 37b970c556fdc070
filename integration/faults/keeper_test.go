package faults

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/node/monitorapi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func replaceMonitor() rig.Result { return rig.Run(rig.Monitor, "--replace") }

func killKeeper(t *testing.T) {
	t.Helper()
	keeper := rig.KeeperPID()
	if keeper <= 1 {
		t.Fatal("there is no keeper")
	}
	check.NoError(t, syscall.Kill(keeper, syscall.SIGKILL))
	// Until it has gone, the monitor would hand over to it, and that is the death of both.
	check.Eventually(t, "true", func() string { return fmt.Sprint(rig.KeeperPID() != keeper) })
}

func TestANewKeeperTakesOver(t *testing.T) {
	setProfile(t, "limits = {output = '1MiB', exec_time = '1h'}")
	before := cleanSlate(t)
	b := newBox(t, onCue("probe mount >/root/out; probe call init_module; sleep 3600")).start()
	check.OK(t, hardened("allow", b.id, rig.Server4+":"+rig.OtherPort))
	check.Prints(t, b.exec("probe mount"), "EPERM")

	// The second keeper gets what the second monitor inherited, and never put itself.
	for range 2 {
		old := rig.MonitorPID()
		killKeeper(t)
		check.AwaitMonitorAfter(t, old)
		check.Contains(t, lastNote(t), "the keeper is gone", "took over 1 containers")
	}
	check.CrashMonitor(t)
	killKeeper(t)
	check.OK(t, replaceMonitor())
	check.Contains(t, lastNote(t), "the monitor handed over; this one took over 1 containers")

	check.Prints(t, b.exec("probe connect tcp "+allowed), "ok")
	check.Prints(t, b.exec("probe connect tcp "+rig.Server4+":"+rig.OtherPort), "ok")
	check.Prints(t, b.exec("probe connect tcp "+forbidden), "EPERM")
	b.cue()
	check.Contains(t, b.verdict(record.PolicyViolation).Reason, "init_module")
	check.Equal(t, "mounts denied", b.deniedTimes("mount"), 2)
	check.OK(t, hardened("delete --force", b.id))
	checkNothingIsLeft(t, before)
	check.OK(t, hardened("audit verify"))
}

func TestAKeeperThatIsStoppedShowsAndIsReplaced(t *testing.T) {
	setProfile(t, patient)
	b := newBox(t, idle).start()
	const warning = "without a keeper"
	check.Equal(t, "a warning at first", strings.Contains(check.OK(t, hardened("status")), warning), false)
	keeper, monitor := rig.KeeperPID(), rig.MonitorPID()
	check.NoError(t, syscall.Kill(keeper, syscall.SIGSTOP))
	defer func() { _ = syscall.Kill(keeper, syscall.SIGCONT) }()
	check.Eventually(t, warning, func() string { return hardened("status").Stdout })
	check.Contains(t, hardened("status --json").Stdout, `"keeper_pid": null`)
	check.Fails(t, replaceMonitor(), "keeper is gone or stopped")

	// Each of these is one more item, until the keeper's socket has no room.
	for request := (monitorapi.Request{Operation: monitorapi.Exec, Token: b.token()}); rig.MonitorPID() == monitor; {
		_, _ = monitorapi.Call(request)
	}
	check.Eventually(t, "<>", func() string {
		return "<" + rig.Run("pgrep", "--runstates", "T", "hardened").Stdout + ">"
	})
	check.Equal(t, "a warning at last", strings.Contains(check.OK(t, hardened("status")), warning), false)
	check.Prints(t, b.exec("probe mount"), "EPERM")
}

// systemd signals the keeper and the monitor alike, and the monitor may not yet be ready for it.
func TestAStopDuringTheStartIsNoFailure(t *testing.T) {
	check.StopMonitor(t, syscall.SIGTERM)
	for range 10 {
		keeper := exec.Command(rig.Monitor)
		keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		check.NoError(t, keeper.Start())
		for end := time.Now().Add(rig.Patience()); !hasChild(keeper.Process.Pid) && time.Now().Before(end); {
			time.Sleep(100 * time.Microsecond)
		}
		check.NoError(t, syscall.Kill(-keeper.Process.Pid, syscall.SIGTERM))
		check.NoError(t, keeper.Wait())
	}
}

func hasChild(pid int) bool {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	return slices.ContainsFunc(lists, func(list string) bool {
		children, _ := os.ReadFile(list)
		return len(children) > 0
	})
}
