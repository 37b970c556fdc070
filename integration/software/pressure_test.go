//go:build lane

package software

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

// Nearly full memory and a stream of denials look like an attack, and are a service's ordinary bad day.
func TestFullServiceThatRetriesDeniedHostsLives(t *testing.T) {
	const limit, retries = 512 << 20, 1000 // the retries take ten seconds or more
	peers := []string{rig.Server4 + ":" + rig.EchoPort, rig.Other4 + ":" + rig.OtherPort, "database.example:" + rig.EchoPort}
	options := fmt.Sprintf("--publish 127.0.0.1:8000:8000 --env HOLD=%d --env PEERS=%s", limit*95/100, strings.Join(peers, ","))
	outside.Packets()
	name := workload{name: "pressure", image: shared, options: options}.start(t, "hardened")
	check.Eventually(t, fmt.Sprintf("failed %d times\n", retries), func() string { return logs(name) })

	conn := check.Must(net.DialTimeout("tcp", "127.0.0.1:8000", rig.Patience()))(t)
	defer conn.Close()
	check.NoError(t, conn.SetDeadline(time.Now().Add(rig.Patience())))
	check.Equal(t, "answer", string(check.Must(io.ReadAll(conn))(t)), "holding")

	report := check.Verdict(t, name, record.Running)
	check.Equal(t, "memory limit", report.Limits.Memory, limit)
	if peak := report.Usage.MemoryPeakBytes; peak < limit*95/100 {
		t.Errorf("the peak of %d bytes is below 95%% of the limit", peak)
	}
	counts := map[string]uint64{}
	for _, denial := range report.Denials {
		counts[denial.What] = denial.Count
	}
	for _, what := range []string{peers[0] + " (tcp)", peers[1] + " (tcp)", "database.example"} {
		if counts[what] < retries {
			t.Errorf("want %d denials of %s among %v", retries, what, counts)
		}
	}
	check.Equal(t, "packets", outside.Packets(), 0)
	stop(t, name)
	report = check.Verdict(t, name, record.Exited)
	check.Equal(t, "reason", report.Reason, "exited with code 0")
	check.Equal(t, "risk", report.Risk, record.MediumRisk)
	for _, indicator := range report.Indicators {
		check.Equal(t, "pattern", indicator.Pattern, "resource_exhaustion")
	}
}
