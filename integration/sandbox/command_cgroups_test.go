package sandbox

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"
)

func TestTimedCommandsLeaveNoCgroup(t *testing.T) {
	s := newService(t, "").under("adversarial")
	for range 20 {
		expectEqual(t, s.shell("sleep 200 & echo ran"), "ran")
	}
	check.Eventually(t, "<>", func() string {
		return "<" + rig.Run("find", "/sys/fs/cgroup", "-name", "exec-*").Stdout + ">"
	})
}
