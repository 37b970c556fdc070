//go:build lane

package installing

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"testing"
)

// What is cloned is the last commit, so this also finds a file that was never added.
func TestACloneInstallsAndRunsTheMainJob(t *testing.T) {
	freshMachine(t)
	clone := t.TempDir()
	check.OK(t, rig.Run("git", "clone", "file://"+rig.Repository, clone))
	check.OK(t, rig.Run("make", "-C", clone, "install"))
	check.NoError(t, os.RemoveAll(clone))
	runMainJob(t, "/usr/local/bin/hardened")
}
