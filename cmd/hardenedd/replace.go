package main

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"os"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
)

const (
	replaceTimeout = 2 * monitorapi.Timeout
	// keeperTimeout is how long a monitor that has just lost its keeper may take to get another.
	keeperTimeout = 3 * time.Second
	silence       = 5 * time.Second
	pollInterval  = 10 * time.Millisecond
)

// replaceRunning returns once this program serves the node, or at once if none does.
func replaceRunning() error {
	done := make(chan error, 1)
	go func() { done <- replace() }()
	timeout, reminders := time.After(replaceTimeout), time.Tick(silence)
	for {
		select {
		case err := <-done:
			return err
		case <-reminders:
			logrus.Warn("still waiting for the monitor to hand over")
		case <-timeout:
			return fmt.Errorf("the monitor did not hand over within %v; see hardened audit", replaceTimeout)
		}
	}
}

func replace() error {
	old, err := replaceablePID()
	if errors.Is(err, monitorapi.ErrNotRunning) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := syscall.Kill(old, syscall.SIGHUP); err != nil {
		return fmt.Errorf("signal the monitor: %w", err)
	}
	for ; ; time.Sleep(pollInterval) {
		if pid, err := servingPID(); err != nil {
			return err
		} else if pid != old {
			return checkRuns(pid)
		}
	}
}

// replaceablePID returns the id of a monitor that has a keeper to hand over to.
func replaceablePID() (int, error) {
	for deadline := time.Now().Add(keeperTimeout); ; time.Sleep(pollInterval) {
		isLate := time.Now().After(deadline)
		pid, err := servingPID()
		switch {
		case err != nil:
			return 0, err
		case pid == 0:
			return 0, errors.New("the monitor is outside this pid namespace")
		case monitorapi.KeeperPID(pid) != 0:
			return pid, nil
		case isLate:
			return 0, fmt.Errorf("the monitor cannot hand over, since its keeper is gone or stopped. "+
				"Its containers go on; once they have ended, replace it with: kill %d", pid)
		}
	}
}

// servingPID first waits for an answer, since between two monitors the socket still names the old one.
// A refusal of our version is one.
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
