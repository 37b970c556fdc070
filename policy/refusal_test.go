package policy

import (
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestAHintForARunningContainerSaysThatItNeedsANewOne(t *testing.T) {
	plan, err := planWith(t, "", specs.LinuxResources{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	update := func(memory int64) error {
		_, _, err := plan.Update(&specs.LinuxResources{Memory: &specs.LinuxMemory{Limit: &memory}}, testNode)
		return err
	}
	exec := func(process specs.Process) error {
		_, _, err := plan.Exec(&process, nil, testNode)
		return err
	}
	tracing := specs.Process{Capabilities: &specs.LinuxCapabilities{Bounding: []string{"CAP_SYS_PTRACE"}}}
	_, atCreation := planWith(
		t,
		"",
		specs.LinuxResources{Memory: &specs.LinuxMemory{Limit: new(int64(900 << 30))}},
		nil,
	)
	for name, c := range map[string]struct {
		err    error
		saysSo bool
	}{
		"an update":       {update(900 << 30), true},
		"an exec":         {exec(tracing), true},
		"never an update": {update(-1), false},
		"never an exec":   {exec(specs.Process{Scheduler: &specs.Scheduler{Policy: specs.SchedFIFO}}), false},
		"a new container": {atCreation, false},
	} {
		if c.err == nil || strings.Contains(c.err.Error(), "a new container") != c.saysSo {
			t.Errorf("%s: got %v", name, c.err)
		}
	}
}
