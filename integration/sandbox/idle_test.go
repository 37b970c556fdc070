package sandbox

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/codes"
	"hardened/internal/node/configfiles"
	"hardened/sandbox"
	"os"
	"path/filepath"
	"testing"
)

func TestWhySaysThatASandboxWasIdleAndItsFixGivesMoreTime(t *testing.T) {
	s := newService(t, "[sandbox]\nidle_time = \"300ms\"")
	leaveIdle := func() string {
		id := check.Must(s.Create(t.Context(), sandbox.Confinement{Profile: "white"}))(t).ID
		check.Eventually(t, "was idle", func() string { return rig.Run(rig.Hardened, "why", id).Stdout })
		return id
	}
	id := leaveIdle()
	report := why(t, id)
	expectEqual(t, report.Verdict, record.Timeout)
	expectEqual(t, report.Cause, codes.Idle)
	expectEqual(t, report.ExitCode, nil)
	said := rig.Run(rig.Hardened, "why", id).Stdout
	check.Contains(t, said, "sandbox.idle_time is 300ms", `idle_time = "600ms"`, "[sandbox]")

	folder := configfiles.DropInFolder(s.config)
	fix := rig.Run(rig.Hardened, "why", "--fix", id).Stdout
	check.NoError(t, os.MkdirAll(folder, 0o755))
	check.NoError(t, os.WriteFile(filepath.Join(folder, "fix.toml"), []byte(fix), 0o644))
	check.Contains(t, why(t, leaveIdle()).Reason, "sandbox.idle_time is 600ms")
}

func TestADestroyedSandboxIsNotTakenToBeIdle(t *testing.T) {
	s := newService(t, "").under("white")
	check.NoError(t, s.Destroy(s.id))
	report := why(t, s.id)
	expectEqual(t, report.Verdict, record.Exited)
	expectEqual(t, report.Cause, "")
}
