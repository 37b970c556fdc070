package policy

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestAnUpdateIsCompletedAsUnderRunc(t *testing.T) {
	const config = "[profiles.p]\nlimits = {cpus = 1, memory = 100000000}\nceilings = {cpus = 2, swap = 50000000}"
	const halfCPU = `{"cpu":{"quota":500000,"period":1000000}}`
	const withSwap = `{"memory":{"limit":80000000,"swap":120000000}}`
	for name, c := range map[string]struct{ request, update, want, unwanted string }{
		"a period keeps the quota": {
			request: halfCPU, update: `{"cpu":{"period":900000}}`, want: `"quota":500000,`,
		},
		"within the ceiling": {request: halfCPU, update: `{"cpu":{"period":249999}}`, want: "ceilings"},
		"at the ceiling": {
			request: halfCPU, update: `{"cpu":{"period":250000}}`, want: `"quota":500000,`,
		},
		"a quota of ours follows":    {request: `{}`, update: `{"cpu":{"period":10000}}`, want: `"quota":10000,`},
		"a quota is not rounded":     {request: `{"cpu":{"quota":33333}}`, update: `{}`, want: `"quota":33333,`},
		"no quota means the default": {request: halfCPU, update: `{"cpu":{"quota":-1}}`, want: `"quota":1000000,`},
		"memory keeps the total": {
			request: withSwap, update: `{"memory":{"limit":90000000}}`, want: `"swap":120000000`,
		},
		"as far as swap is allowed": {
			request: withSwap, update: `{"memory":{"limit":60000000}}`, want: `"swap":110000000`,
		},
		"memory outgrows the total": {
			request: withSwap, update: `{"memory":{"limit":200000000}}`, want: `"swap":240000000`,
		},
		"a total of ours follows": {
			request: `{}`, update: `{"memory":{"limit":60000000}}`, want: `"swap":60000000`,
		},
		"an old file outranks no field": {
			request: `{"unified":{"cpu.weight":"9"}}`, update: `{"cpu":{"shares":7}}`, unwanted: "cpu.weight",
		},
		"an idle cgroup gets no shares": {
			request: `{"cpu":{"shares":7,"idle":1}}`, update: `{"cpu":{"idle":0}}`, unwanted: "shares",
		},
		"a check is for one update": {
			request: `{"memory":{"checkBeforeUpdate":true}}`, update: `{}`, unwanted: "checkBefore",
		},
	} {
		decode := func(text string) (r *specs.LinuxResources) {
			if err := json.Unmarshal([]byte(text), &r); err != nil {
				t.Fatal(err)
			}
			return r
		}
		request := ordinaryRequest()
		request.Spec.Linux.Resources = decode(c.request)
		plan, err := parse(t, config).profiles["p"].Plan(request, testNode)
		if err != nil {
			t.Fatal(err)
		}
		terms, _, err := plan.Update(decode(c.update), testNode)
		got := asJSON(terms.Resources)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || c.unwanted != "" && (err != nil || strings.Contains(got, c.unwanted)) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
