package policy

import (
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestACapFromACPUSetFollowsIt(t *testing.T) {
	const config = "profiles.default = { limits.cpus = 1, ceilings.cpus = 3 }"
	set := func(cpus string, quota int64, shares uint64) specs.LinuxResources {
		return specs.LinuxResources{CPU: &specs.LinuxCPU{Cpus: cpus, Quota: &quota, Shares: &shares}}
	}
	pin := func(cpus string) specs.LinuxResources { return set(cpus, 0, 0) }
	type steps = []specs.LinuxResources
	for name, c := range map[string]struct {
		steps       steps
		annotations map[string]string
		quota       int64
	}{
		"widened":             {steps{pin("0"), pin("0-1")}, nil, 200_000},
		"to the ceiling":      {steps{pin("0"), pin("0-1"), pin("0-2")}, nil, 300_000},
		"past the ceiling":    {steps{pin("0"), pin("0-3")}, nil, 300_000},
		"narrowed":            {steps{pin("0-2"), pin("0-1")}, nil, 200_000},
		"another update":      {steps{pin("0-1"), pin("")}, nil, 200_000},
		"a quota stays":       {steps{set("0", 50_000, 0), pin("0-1")}, nil, 50_000},
		"a later quota stays": {steps{pin("0"), set("", 50_000, 0), pin("0-1")}, nil, 50_000},
		"a quota is lifted":   {steps{pin("0-2"), set("", 50_000, 0), set("", -1, 0)}, nil, 300_000},
		"an annotation stays": {steps{pin("0"), pin("0-1")}, map[string]string{"hardened.limits.cpus": "0.5"}, 50_000},
		"the shared pool":     {steps{set("0-1", 0, 2), pin("0-2")}, nil, 100_000},
		"a pool of one":       {steps{set("0", 0, 1024), pin("0-2")}, nil, 100_000},
		"a pool set later":    {steps{pin(""), pin("0-1"), pin("0-2")}, nil, 100_000},
	} {
		plan, err := planWith(t, config, c.steps[0], c.annotations)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		terms := plan.Terms
		for _, update := range c.steps[1:] {
			if terms, _, err = terms.Update(&update, testNode); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
		if got := *terms.Resources.CPU.Quota; got != c.quota {
			t.Errorf("%s: the quota is %d, want %d", name, got, c.quota)
		}
	}
}
