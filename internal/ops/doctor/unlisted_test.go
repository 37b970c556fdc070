package doctor

import (
	"hardened/policy"
	"strings"
	"testing"
)

func TestEachProfileThatRecordsHasAWarning(t *testing.T) {
	const text = `
profiles.asking.network.unlisted = "ask"
profiles.watching.network.unlisted = "record"
exceptions.agent.build = [{ network.unlisted = "record" }]`
	node := policy.Node{Size: policy.Limits{Memory: 16 << 30, MilliCPUs: 8000, Tasks: 32768}}
	config, err := policy.ParseConfig("config.toml", []byte(text), node)
	if err != nil {
		t.Fatal(err)
	}
	checks := unlistedChecks(config)
	want := []string{"agent for build", "watching"}
	if len(checks) != len(want) || !Healthy(checks) {
		t.Fatalf("got %+v", checks)
	}
	for i, check := range checks {
		if check.Status != Warning || !strings.Contains(check.Detail, "egress is not enforced under "+want[i]+",") {
			t.Errorf("got %+v", check)
		}
	}
}
