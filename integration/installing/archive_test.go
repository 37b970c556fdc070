//go:build lane

package installing

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"
)

func TestTheTarballRunsTheMainJob(t *testing.T) {
	freshMachine(t)
	check.OK(t, rig.Run("tar", "-C", "/usr/local", "--no-overwrite-dir", "-xf", tarball))
	check.Prints(t, rig.Run("systemd-analyze", "verify", "hardenedd.service"), "")
	check.Contains(t, read("/usr/local/lib/systemd/system/hardenedd.service"), "ExecStart=/usr/local/bin/hardenedd")
	runMainJob(t, "/usr/local/bin/hardened")
}
