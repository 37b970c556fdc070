package manager

import (
	"context"
	"errors"
	"hardened/internal/codes"
	"hardened/internal/linux"
	"hardened/sandbox/internal/lasting"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestAFailedPauseIsNoPlannedEnd(t *testing.T) {
	s := newFake(1).fake(alice)
	control := s.isPlanned(codes.Expired)
	s.PausesOnExpiry = true
	if !control || s.isPlanned(codes.Expired) || !s.isPlanned(codes.Killed) {
		t.Error("only the expiry of one that was to pause should keep its files")
	}
}

func TestAnOperatorKeepsAllFilesAfterAReboot(t *testing.T) {
	for owner, want := range map[lasting.Owner]int{alice: 2, {Name: "olga", IsOperator: true}: 0} {
		m := newFake(1)
		for range 3 {
			s := m.fake(owner)
			s.End = &lasting.End{Time: time.Now(), HasFiles: true}
			m.sandboxes[s.ID] = s
		}
		if got := len(m.outdated(time.Now())); got != want {
			t.Errorf("%s loses %d", owner.Name, got)
		}
	}
}

func TestACallWaitsForAnEndThatHasBegun(t *testing.T) {
	first := exec.Command("sleep", "100")
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	pidfd, err := unix.PidfdOpen(first.Process.Pid, 0)
	s := newFake(1).fake(alice)
	s.init = linux.Pollable(pidfd, "init")
	defer s.init.Close()
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if err := errors.Join(err, s.awaitEnding(impatient)); err != nil {
		t.Error("while it runs:", err)
	}
	_ = first.Process.Kill()
	_ = first.Wait()
	if s.awaitEnding(impatient) == nil {
		t.Error("it did not wait")
	}
	close(s.ended)
	if err := s.awaitEnding(t.Context()); err != nil {
		t.Error("after the end:", err)
	}
}
