package check

import (
	"hardened/hooks/record"
	"hardened/integration/internal/rig"
	"strings"
	"testing"
)

// Names checks that each name that an engine shows finds its container, and no other.
// The engine has Docker's command line, runs containers under hardened, and splits its arguments at spaces.
func Names(t *testing.T, image string, engine func(words string) rig.Result) {
	NodeConfig(t, "[profiles.default]\nlearn = true\nnetwork.mode = 'allowlist'")
	hardened := func(words string) rig.Result { return rig.Run(rig.Hardened, strings.Fields(words)...) }
	start := func(options string) string {
		id := OK(t, engine("run --detach "+options+" "+image+" probe wait"))
		t.Cleanup(func() { engine("kill " + id); engine("rm --force " + id) })
		return id
	}
	finds := func(name, id string, verdict record.Verdict) {
		t.Helper()
		report := Verdict(t, name, verdict)
		Equal(t, "why "+name, report.Name+" "+report.ID, name+" "+id)
		entries := OK(t, hardened("audit --json --event create --container "+name))
		Equal(t, "creates of "+name, strings.Count(entries, `"seq"`), 1)
		Contains(t, entries, id)
		if verdict == record.Running {
			Contains(t, OK(t, hardened("allow --json "+name+" "+rig.Server4)), id)
			Contains(t, OK(t, hardened("status")), name+" ("+id[:12]+")")
		}
	}

	OK(t, engine("run --rm --network none --name side "+image+" true"))
	main := start("--network none --name main")
	finds("main", main, record.Running)
	side := start("--network container:main --name side")
	finds("side", side, record.Running)

	OK(t, engine("rename side renamed"))
	finds("renamed", side, record.Running)
	Fails(t, hardened("allow side "+rig.Server4), "no running container")
	OK(t, engine("rename main side"))
	finds("side", main, record.Running)

	OK(t, engine("kill renamed"))
	Verdict(t, side, record.Signaled)
	OK(t, engine("rename renamed stopped"))
	finds("stopped", side, record.Signaled)
	Contains(t, OK(t, hardened("learn --name taught stopped")), "/bin/probe")
	OK(t, engine("rm --force stopped"))
	finds("renamed", side, record.Signaled)

	OK(t, engine("create --name renamed "+image+" true"))
	Fails(t, hardened("why renamed"), "has that name now")
}
