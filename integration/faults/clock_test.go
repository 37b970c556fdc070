//go:build guest

package faults

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The clock is the whole machine's, so only a guest's may be set.
func TestAJumpOfTheClockMovesNoBudget(t *testing.T) {
	jump := func(by time.Duration) {
		check.NoError(t, unix.ClockSettime(unix.CLOCK_REALTIME, new(unix.NsecToTimespec(time.Now().Add(by).UnixNano()))))
	}
	const year = 365 * 24 * time.Hour
	setProfile(t, "limits.wall_time = '1h'")
	lasting := newBox(t, idle).start()
	check.OK(t, hardened("allow --for 1h", lasting.id, forbidden))
	setProfile(t, "limits.wall_time = '20s'")
	brief := newBox(t, idle).start()
	for _, by := range []time.Duration{year, -2 * year, year} {
		jump(by)
		check.CrashMonitor(t)
		check.Prints(t, lasting.exec("probe connect tcp "+forbidden), "ok")
		check.Contains(t, fmt.Sprint(lasting.report().Verdict), string(record.Running))
	}
	if ran := brief.verdict(record.Timeout).Usage.WallMS; ran < 20_000 || ran > time.Hour.Milliseconds() {
		t.Errorf("it is said to have run for %d ms", ran)
	}
	check.OK(t, hardened("audit verify"))
}
