package policy

import (
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func planWith(
	t *testing.T,
	config string,
	resources specs.LinuxResources,
	annotations map[string]string,
) (*Plan, error) {
	t.Helper()
	request := ordinaryRequest()
	request.Spec.Linux.Resources, request.Spec.Annotations = &resources, annotations
	return parse(t, config).profiles["default"].Plan(request, testNode)
}

func TestACPUSetIsARequest(t *testing.T) {
	const config = "profiles.default = { limits.cpus = 1, ceilings.cpus = 3 }"
	set := func(cpus string, quota int64, shares uint64) specs.LinuxResources {
		return specs.LinuxResources{CPU: &specs.LinuxCPU{Cpus: cpus, Quota: &quota, Shares: &shares}}
	}
	for name, c := range map[string]struct {
		resources   specs.LinuxResources
		annotations map[string]string
		quota       int64
	}{
		"exclusive CPUs":           {set("2,3", -1, 2048), nil, 200_000},
		"at the ceiling":           {set("0-1,1-2", -1, 3072), nil, 300_000},
		"a kubelet with no quotas": {set("2-3", 0, 2048), nil, 200_000},
		"--cpuset-cpus":            {set("0-2", 0, 0), nil, 300_000},
		"the shared pool":          {set("0-3", 0, 102), nil, 100_000},
		"with a quota":             {set("0-3", 50_000, 0), nil, 50_000},
		"with an annotation":       {set("0-3", -1, 0), map[string]string{"hardened.limits.cpus": "0.5"}, 50_000},
		"no list":                  {set("0-99999999999", -1, 0), nil, 100_000},
		"as a cgroup file": {
			specs.LinuxResources{Unified: map[string]string{"cpuset.cpus": "0-1"}}, nil, 200_000,
		},
	} {
		plan, err := planWith(t, config, c.resources, c.annotations)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		// The kubelet moves containers to whichever CPUs are left.
		moved, _, err := plan.Update(new(set("0-3", 0, 0)), testNode)
		if err != nil || *plan.Resources.CPU.Quota != c.quota || *moved.Resources.CPU.Quota != c.quota {
			t.Errorf("%s: %s, then %s, %v", name, asJSON(plan.Resources.CPU), asJSON(moved.Resources), err)
		}
	}
	if _, err := planWith(
		t,
		config,
		set("0-3", -1, 4096),
		nil,
	); err == nil ||
		!strings.Contains(err.Error(), "cpus = 4 under") {
		t.Errorf("past the ceiling: got %v", err)
	}
}

func TestASmallCPUSetThatIsWidenedHasTheProfilesLimit(t *testing.T) {
	set := func(cpus string) specs.LinuxResources { // with shares, or the cap would follow the cpuset
		return specs.LinuxResources{CPU: &specs.LinuxCPU{Cpus: cpus, Shares: new(uint64(sharesPerCPU))}}
	}
	plan, err := planWith(t, "profiles.default.limits.cpus = 2", set("0"), nil)
	if err != nil {
		t.Fatal(err)
	}
	widened, _, err := plan.Update(new(set("0-3")), testNode)
	if err != nil || *widened.Resources.CPU.Quota != 200_000 {
		t.Errorf("got %s, %v", asJSON(widened.Resources), err)
	}
}

func TestTheKubeletsSwapIsGrantedUpToTheCeiling(t *testing.T) {
	const memory = 64 << 20
	ask := func(swap string) specs.LinuxResources {
		return specs.LinuxResources{
			Memory: &specs.LinuxMemory{Limit: new(int64(memory)), Swap: new(int64(memory))},
			Unified: map[string]string{
				swapFile: swap, "memory.oom.group": "1", "memory.min": "0", "memory.low": "0", "memory.high": "max",
			},
		}
	}
	const config = "profiles.default = { limits.swap = '8m', ceilings.swap = '1g' }"
	released, err := planWith(t, config, ask("0"), nil)
	if err != nil {
		t.Fatal(err)
	}
	released.Resources.Unified[swapFile] = "0"
	for text, want := range map[string]int64{
		"0": 0, "104857600": 100 << 20, "1073741824": 1 << 30, "1073745920": 1 << 30,
		"max": 1 << 30,
	} {
		plan, err := planWith(t, config, ask(text), nil)
		if err != nil {
			t.Fatal(err)
		}
		updated, _, err := released.Update(new(ask(text)), testNode)
		if err != nil {
			t.Fatal(err)
		}
		for _, terms := range []Terms{plan.Terms, updated} {
			if r := terms.Resources; terms.Limits.Swap != want || *r.Memory.Swap != memory+want || len(r.Unified) != 4 {
				t.Errorf("%s: got %s", text, asJSON(r))
			}
		}
	}
	if _, err := planWith(t, config, ask("-1"), nil); err == nil || !strings.Contains(err.Error(), swapFile) {
		t.Errorf("got %v", err)
	}
}
