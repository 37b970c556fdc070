package policy

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net/http"
	"testing"
)

func TestAMistakeStopsOneProfileAndIsShown(t *testing.T) {
	const mistake = "typo.toml:2: profiles.judge.limits.memroy: unknown key"
	metrics := func() string {
		response, err := http.Get("http://127.0.0.1:9465/metrics")
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		return string(check.Must(io.ReadAll(response.Body))(t))
	}
	dropIn(t, "small.toml", small+"\nmonitor.metrics = '127.0.0.1:9465'")
	dropIn(t, "typo.toml", "selectable = ['judge']\nprofiles.judge.limits.memroy = '1GiB'")

	check.Prints(t, runUnder(t, "small"), "77")
	id := check.UniqueName("c")
	check.Fails(t, hardened("--profile", "judge", "run", "--bundle", bundleOf(t, rig.NewSpec(fixture.Root, "true")), id), mistake)
	check.Contains(t, check.Verdict(t, id, record.Refused).Reason, mistake)
	check.Prints(t, hardened("sandbox", "run", "--profile", "adversarial", "--", "echo", "ran"), "ran")
	check.Fails(t, hardened("sandbox", "run", "--profile", "judge", "--", "true"), mistake)

	check.Fails(t, hardened("policy", "check"), mistake)
	check.Contains(t, check.OK(t, hardened("status")), "every container under judge is refused", mistake)
	check.Contains(t, hardened("doctor").Stdout, "failed   config", mistake)
	check.OK(t, hardened("policy", "explain", "default"))
	plan := hardened("install", "docker", "--dry-run", "--engine-config", t.TempDir()+"/daemon.json")
	check.Contains(t, check.OK(t, plan), `"hardened-small"`, `"hardened-judge"`, mistake)
	check.Eventually(t, "hardened_config_mistakes 1", metrics)

	dropIn(t, "typo.toml", "audit.files = 1")
	check.Prints(t, runUnder(t, "small"), "77")
	check.Fails(t, hardened("policy", "check"), "typo.toml:1")
	check.Contains(t, check.OK(t, hardened("status")), "no container is refused", "typo.toml:1")
	check.Contains(t, metrics(), "hardened_config_mistakes 1")

	dropIn(t, "typo.toml", "not TOML")
	check.Fails(t, runUnder(t, "small"), "typo.toml:1")
	check.Contains(t, check.OK(t, hardened("status")), "every container is refused", "typo.toml:1")
	check.Contains(t, metrics(), "hardened_config_mistakes 1")

	dropIn(t, "typo.toml", "selectable = ['judge']")
	check.Prints(t, runUnder(t, "judge"), "64")
	check.Contains(t, check.OK(t, hardened("status", "--json")), `"config_mistakes": []`)
	check.Contains(t, metrics(), "hardened_config_mistakes 0")
}
