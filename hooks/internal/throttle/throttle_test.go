package throttle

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
	small, large := New(1), New(2000)
	for range 10 {
		small.Charge(spin)
		large.Run(spin)
	}
	if small.paidAt < proc.Now() || large.paidAt > proc.Now() {
		t.Errorf("they owe %v and %v", small.paidAt-proc.Now(), large.paidAt-proc.Now())
	}
	if price := large.Charge(func() { time.Sleep(100 * time.Millisecond) }); price > 50*time.Millisecond {
		t.Errorf("waiting has cost %v", price)
	}
}
