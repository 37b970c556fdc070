package manager

import (
	"hardened/sandbox/internal/lasting"
	"testing"
	"time"
)

func TestTheTimesPromiseNoMoreThanTheWallTimeLeaves(t *testing.T) {
	var none time.Time
	now := time.Now()
	in := func(hours time.Duration) time.Time { return now.Add(hours * time.Hour) }
	for name, c := range map[string]struct {
		state        lasting.State
		stored, want [2]time.Time // when it expires, and its deadline
	}{
		"within":     {lasting.Running, [2]time.Time{in(1), in(2)}, [2]time.Time{in(1), in(2)}},
		"beyond":     {lasting.Running, [2]time.Time{in(3), in(2)}, [2]time.Time{in(2), in(2)}},
		"no budget":  {lasting.Running, [2]time.Time{in(3), none}, [2]time.Time{in(3), none}},
		"no timeout": {lasting.Running, [2]time.Time{none, in(2)}, [2]time.Time{none, in(2)}},
		"paused":     {lasting.Paused, [2]time.Time{in(-4), in(-3)}, [2]time.Time{none, in(2)}},
	} {
		r := sandboxRecord{Paused: in(-5)}
		r.Sandbox = lasting.Sandbox{State: c.state, Expires: c.stored[0], Deadline: c.stored[1]}
		if got := r.description(now); !got.Expires.Equal(c.want[0]) || !got.Deadline.Equal(c.want[1]) {
			t.Errorf("%s: it expires at %v, and its deadline is %v", name, got.Expires, got.Deadline)
		}
	}
}
