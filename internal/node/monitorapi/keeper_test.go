package monitorapi

import (
	"os/exec"
	"testing"
)

func TestAKillShowsBeforeTheProcessIsGone(t *testing.T) {
	process := exec.Command("sleep", "60")
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	before := isKilled(statusOf(process.Process.Pid))
	_ = process.Process.Kill()
	after := isKilled(statusOf(process.Process.Pid))
	_ = process.Wait()
	if before || !after {
		t.Errorf("killed before the signal: %v, and after it: %v", before, after)
	}
}
