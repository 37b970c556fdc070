//go:build lane

package lastingegress

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox/client"
	"testing"
)

func TestAnIdleSandboxLosesItsGateAndABusyOneDoesNot(t *testing.T) {
	configure(t, `network.allow = ["echo.example:7", "stream.example:9"]`)
	busy, idle := create(t, client.Spec{}), create(t, client.Spec{})
	check.Must(busy.Background(t.Context(), shell("exec 3<>/dev/tcp/stream.example/9; sleep 1d")))(t)
	check.Eventually(t, "1", busy.gates)
	idle.probes(map[string]string{"connect tcp echo.example:7": "ok"})
	check.Equal(t, "gates after a connection", idle.gates(), "1")
	check.Eventually(t, "0", idle.gates)
	check.Equal(t, "the busy one's gates", busy.gates(), "1")
	idle.probes(map[string]string{"connect tcp echo.example:7": "ok"})
	check.Equal(t, "denials", len(check.Must(idle.Report(t.Context()))(t).Denials), 0)
}

func TestTheRouteWorksUnderGvisor(t *testing.T) {
	configure(t, `isolation = "gvisor"
		limits.tasks = 4096
		network.allow = ["web.example", "`+rig.Server4+`:7"]`)
	s := create(t, client.Spec{Keys: []client.Key{{Value: "Bearer always-key", Hosts: []string{"web.example"}}}})
	s.probes(map[string]string{
		"connect tcp " + rig.Server4 + ":7": "ok", "connect tcp " + rig.Other4 + ":7": "EPERM",
		"lookup other.example": "NXDOMAIN",
	})
	check.Contains(t, s.sh("curl -sS https://web.example"), "key=**********")
}
