//go:build guest

package integration

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"
)

func TestSystemdGetsThePropertiesThatEnginesSend(t *testing.T) {
	spec := probe("wait")
	spec.Annotations = map[string]string{
		"org.systemd.property.KillSignal":          "10",
		"org.systemd.property.TimeoutStopUSec":     "uint64 7000000",
		"org.systemd.property.CollectMode":         "'inactive-or-failed'",
		"org.systemd.property.DefaultDependencies": "true",
		"org.systemd.property.After":               "['crio.service']",
	}
	scope := "hardened-" + start(t, spec, "--systemd-cgroup") + ".scope"
	check.Contains(t, check.OK(t, rig.Run("systemctl", "show", scope)),
		"KillSignal=10", "TimeoutStopUSec=7s", "CollectMode=inactive-or-failed", "crio.service", "MemoryMax=536870912")
}
