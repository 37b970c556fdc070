package guides

import (
	"slices"
	"strings"
	"testing"
)

func TestTheRolloutOfEgress(t *testing.T) {
	steps := readPage(t, "docs/rollout.md")
	// A reader takes longer to type the next command than the container does to connect.
	asks := slices.IndexFunc(steps, func(s step) bool { return strings.Contains(s.text, "WAITING") })
	pause := step{command: "timeout 50 sh -c 'until hardened status | grep -q WAITING; do sleep 0.1; done'"}
	install := []step{
		{command: "sudo make install"}, {command: "sudo hardened install docker && sudo systemctl reload docker"},
	}
	newDockerMachine(t).follow(slices.Concat(install, steps[:asks], []step{pause}, steps[asks:]))
}
