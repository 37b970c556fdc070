package compare

import (
	"hardened/integration/internal/check"
	"strings"
	"testing"
)

func TestJudge(t *testing.T) {
	var (
		pass    = Outcome{Passed: true}
		refuse  = Outcome{Detail: "refused a device"}
		crash   = Outcome{Detail: "panic"}
		devices = []Refusal{{Cases: "^device", Says: "refused a device"}}
	)
	for name, c := range map[string]struct {
		control, ours Results
		refusals      []Refusal
		counts        [3]int // passed, refused, failed
		problem       string
	}{
		"both pass":           {Results{"a": pass}, Results{"a": pass}, nil, [3]int{1, 0, 0}, ""},
		"both fail":           {Results{"a": crash}, Results{"a": crash}, nil, [3]int{}, ""},
		"only we fail":        {Results{"a": pass}, Results{"a": crash}, nil, [3]int{0, 0, 1}, "but not under hardened"},
		"not reached":         {Results{"a": pass}, Results{}, nil, [3]int{0, 0, 1}, "did not run"},
		"listed":              {Results{"device": pass}, Results{"device": refuse}, devices, [3]int{0, 1, 0}, ""},
		"listed by its group": {Results{"device: a": pass}, Results{"device": refuse}, devices, [3]int{0, 1, 0}, ""},
		"listed, runc fails":  {Results{"device": crash}, Results{"device": refuse}, devices, [3]int{}, ""},
		"listed, but gone":    {Results{"a": pass}, Results{"a": pass}, devices, [3]int{1, 0, 0}, "is stale"},
		"listed, but only we pass": {
			Results{"device": crash}, Results{"device": pass}, devices, [3]int{}, "is stale",
		},
		"listed, but one passes": {
			Results{"device 1": pass, "device 2": pass}, Results{"device 1": refuse, "device 2": pass}, devices, [3]int{1, 1, 0}, "but passes",
		},
		"listed, but one fails otherwise": {
			Results{"device 1": pass, "device 2": pass}, Results{"device 1": refuse, "device 2": crash}, devices, [3]int{0, 1, 1}, "panic",
		},
		"listed, but permitted": {
			Results{"device": pass}, Results{"device": refuse}, neverPermitted(devices), [3]int{0, 0, 1}, "but not under hardened",
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := judge(c.control, c.ours, c.refusals)
			check.Equal(t, "counts", [3]int{j.passed, j.refused, j.failed}, c.counts)
			problems := strings.Join(j.problems, "\n")
			check.Contains(t, problems, c.problem)
			if c.problem == "" {
				check.Equal(t, "problems", problems, "")
			}
		})
	}
}
