package detect

import (
	"hardened/hooks/record"
	"hardened/policy"
	"testing"
	"time"
)

var settings = policy.Detection{
	Window: time.Minute, Patterns: 3, Denials: 1, WatchedCalls: 4, MemoryPercent: 90, ExecPercent: 80,
}

func TestPatternsKillOnlyWithinTheWindow(t *testing.T) {
	for last, kills := range map[time.Duration]bool{time.Minute: true, time.Minute + 1: false} {
		d := New(settings)
		d.WatchedCall(0, "cachestat")
		d.Denial(time.Second, "a")
		d.Denial(time.Second, "b")
		d.Metadata(time.Second, "somewhere")
		if d.KillReason != "" || d.Risk() != record.HighRisk {
			t.Errorf("two patterns and a low one give %q, and the risk %s", d.KillReason, d.Risk())
		}
		d.Memory(last, 91, 100)
		if kills != (d.KillReason != "") {
			t.Errorf("a third at %v gives %q", last, d.KillReason)
		}
		d.Escalation(last, "escaped")
		if d.KillsForPatterns() != kills {
			t.Errorf("%q is put down to the wrong rule", d.KillReason)
		}
		if first, again := d.TakeNew(), d.TakeNew(); len(first) != 5 || len(again) != 0 {
			t.Errorf("the new indicators are %v, and then %v", first, again)
		}
	}
}

func TestOnePatternOftenIsStillOne(t *testing.T) {
	d := New(settings)
	if d.Memory(0, 90, 100) || d.Risk() != record.LowRisk {
		t.Error("the threshold itself raises a pattern")
	}
	for now := range time.Duration(100) {
		d.Memory(now, 95, 100)
		d.ForkRefused(now, "its limit")
		d.Execs(now, 9, 10)
	}
	got := d.Indicators
	if len(got) != 1 || got[0].Evidence != "held 95B of its 100B of memory" ||
		d.KillReason != "" || d.Risk() != record.MediumRisk {
		t.Errorf("got %+v and %q", got, d.KillReason)
	}
}
