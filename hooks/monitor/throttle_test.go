package monitor

import (
	"hardened/hooks/internal/proc"
	"testing"
	"time"
)

func spin() {
	for until := proc.ThreadTime() + time.Millisecond; proc.ThreadTime() < until; {
		continue
	}
}

func TestOnlyAContainerOverItsCapOwesTime(t *testing.T) {
	small, large := newThrottle(1), newThrottle(2000)
	for range 10 {
		small.charge(spin)
		large.run(spin)
	}
	if small.paidAt < now() || large.paidAt > now() {
		t.Errorf("they owe %v and %v", small.paidAt-now(), large.paidAt-now())
	}
	if price := large.charge(func() { time.Sleep(100 * time.Millisecond) }); price > 50*time.Millisecond {
		t.Errorf("waiting has cost %v", price)
	}
}
