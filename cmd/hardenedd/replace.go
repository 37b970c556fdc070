package main

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/monitorapi"
	"os"
	"syscall"
	"time"
)

// replaceRunning returns once this program serves the node, or at once if none does.
func replaceRunning() error {
	old, err := servingPID()
	switch {
	case errors.Is(err, monitorapi.ErrNotRunning):
		return nil
	case err != nil:
		return err
	case old == 0:
		return errors.New("the monitor is outside this pid namespace")
	}
	if err := syscall.Kill(old, syscall.SIGHUP); err != nil {
		return fmt.Errorf("signal the monitor: %w", err)
	}
	for deadline := time.Now().Add(2 * monitorapi.Patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if pid, err := servingPID(); err != nil {
			return err
		} else if pid != old {
			return checkRuns(pid)
		}
	}
	return errors.New("the monitor did not hand over; see hardened audit")
}

// servingPID first waits for an answer, since between two monitors the socket still names the old one. A refusal of our version is one.
func servingPID() (int, error) {
	_, _ = monitorapi.Call(monitorapi.Request{Operation: monitorapi.AwaitEnd})
	return monitorapi.ListenerPID(layout.MonitorSocket)
}

func checkRuns(pid int) error {
	link := fmt.Sprint("/proc/", pid, "/exe")
	ours, _ := os.Stat("/proc/self/exe")
	if theirs, _ := os.Stat(link); !os.SameFile(ours, theirs) {
		program, _ := os.Readlink(link)
		return fmt.Errorf("the containers go on, but under %s and not this program; hardened audit says why", program)
	}
	return nil
}
