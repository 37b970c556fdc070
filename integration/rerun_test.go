package integration

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"
)

// If a rerun changed nothing, all of its tests would pass.
func TestContainersRunAsTheRerunSays(t *testing.T) {
	const script = `id -u; awk '{ print $2 ? "private" : "shared" }' /proc/self/uid_map`
	want := "0\n" + rig.ByProfile("shared", "private")
	for _, flags := range [][]string{nil, config(t, "profiles.default.limits.tasks = 100")} {
		result, _ := run(t, shell(script), flags...)
		check.Prints(t, result, want)
	}
	check.Prints(t, dockerRun(t, "hardened", "", "sh", "-c", script), want)

	withoutShell, _ := run(t, rig.NewSpec(root, "id", "-u"))
	for _, result := range []rig.Result{withoutShell, dockerRun(t, "hardened", "", "id", "-u")} {
		check.Equal(t, "it starts as an ordinary user", check.OK(t, result) != "0", rig.IsAfterSudo)
	}
}
