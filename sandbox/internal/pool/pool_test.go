package pool

import (
	"errors"
	"hardened/sandbox/internal/instance"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type fake struct {
	instance.Instance
	ended     chan struct{}
	isRemoved atomic.Bool
}

func (f *fake) Ended() <-chan struct{} { return f.ended }
func (f *fake) Remove()                { f.isRemoved.Store(true) }

func TestEachSandboxIsTakenOnceOrElseRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		made := make(chan *fake, 9)
		p := New([]string{"a"}, 2, func(string) (instance.Instance, error) {
			f := &fake{ended: make(chan struct{})}
			made <- f
			return f, nil
		})
		time.Sleep(time.Second)
		dead, alive := <-made, <-made
		close(dead.ended)
		if p.Take("a") != alive {
			t.Error("a sandbox that has ended was taken")
		}
		for _, profile := range []string{"a", "b"} {
			if p.Take(profile) != nil {
				t.Errorf("there was another of %s", profile)
			}
		}
		time.Sleep(time.Second)
		if ready := p.Ready("a"); ready != 2 || len(made) != 2 {
			t.Errorf("%d are ready, of %d new ones", ready, len(made))
		}
		p.Close()
		third, fourth := <-made, <-made
		if !dead.isRemoved.Load() || alive.isRemoved.Load() || !third.isRemoved.Load() || !fourth.isRemoved.Load() {
			t.Error("the wrong ones were removed")
		}
	})
}

func TestAProfileThatFailsIsRetriedSeldomAndHoldsNoOtherUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failures atomic.Int32
		p := New([]string{"broken", "sound"}, 1, func(profile string) (instance.Instance, error) {
			if profile == "broken" && failures.Add(1) < 10 {
				return nil, errors.New("no")
			}
			return &fake{}, nil
		})
		defer p.Close()
		time.Sleep(10 * time.Second)
		if failures.Load() > 6 || p.Ready("sound") != 1 {
			t.Errorf("%d failures, and %d of the other", failures.Load(), p.Ready("sound"))
		}
		time.Sleep(time.Hour)
		if p.Ready("broken") != 1 {
			t.Error("it was given up")
		}
	})
}
