package sandbox

import (
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/node/monitorapi"
	"hardened/sandbox"
	"io"
	"os"
	"syscall"
	"testing"
	"time"
)

const onlyJudge = "[sandbox]\nprofiles = [\"judge\"]\nwarm = 1\n"

var doNothing = sandbox.RunRequest{Command: []string{"true"}}

func TestAWarmSandboxIsUsedOnceAndItsBudgetsStartWhenItIsTaken(t *testing.T) {
	s := newWarmService(t, onlyJudge+"[profiles.judge.limits]\nwall_time = \"1s\"")
	s.awaitWarm()
	ready := time.Now()
	time.Sleep(1500 * time.Millisecond)
	first := s.run(doNothing)
	expect(t, first, sandbox.Accepted, record.Exited)
	expectEqual(t, why(t, first.AuditID).Created.Before(ready), true)

	s.awaitWarm()
	second := s.run(sandbox.RunRequest{Command: []string{"sleep", "200"}})
	expect(t, second, sandbox.RuntimeError, record.Timeout)
	expectEqual(t, second.AuditID == first.AuditID, false)
}

func TestAChangeOfConfigEmptiesThePool(t *testing.T) {
	s := newWarmService(t, onlyJudge)
	s.awaitWarm()
	check.NoError(t, os.WriteFile(s.config, []byte(onlyJudge+"[profiles.judge.limits]\nopen_files = 40"), 0o644))
	expectEqual(t, s.run(sandbox.RunRequest{Command: []string{"sh", "-c", "ulimit -n"}}).Stdout, "40\n")

	check.NoError(t, os.WriteFile(s.config, []byte("[sandbox]\nwram = 1"), 0o644))
	_, err := s.Run(t.Context(), doNothing, sandbox.Progress{})
	check.Contains(t, fmt.Sprint(err), `the nearest valid key is "warm"`)
}

func signalMonitor(signal syscall.Signal) error {
	if pid := rig.MonitorPID(); pid > 0 {
		return syscall.Kill(pid, signal)
	}
	return monitorapi.ErrNotRunning
}

func TestTheServiceOutlivesItsMonitorAndItsSandboxesDoNot(t *testing.T) {
	s := newWarmService(t, onlyJudge)
	held := s.under("judge")
	s.awaitWarm()
	check.NoError(t, signalMonitor(syscall.SIGTERM))
	check.NoError(t, rig.Await(func() error {
		if monitorapi.IsRunning() {
			return errors.New("the monitor lives")
		}
		return nil
	}))
	check.Eventually(t, string(record.MonitorLost), func() string { return string(check.Must(s.Sandbox(held.id))(t).Verdict) })
	expect(t, s.run(doNothing), sandbox.Accepted, record.Exited)
}

func TestOneProgramHoldsThroughAMonitorsCrash(t *testing.T) {
	stdin, goOn := io.Pipe()
	defer goOn.Close()
	request := sandbox.RunRequest{Command: []string{"sh", "-c", "echo; read -r x; /bin/true; exit 0"}, Input: stdin}
	result, err := newService(t, "").Run(t.Context(), request, sandbox.Progress{Output: func(sandbox.Stream, []byte) {
		if err := signalMonitor(syscall.SIGKILL); err != nil {
			t.Error(err)
		}
		_, _ = io.WriteString(goOn, "\n")
	}})
	check.NoError(t, err)
	expect(t, result, sandbox.RuntimeError, record.PolicyViolation)
}
