package pool

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type item struct{ hasEnded, isDiscarded atomic.Bool }

func (i *item) HasEnded() bool { return i.hasEnded.Load() }
func (i *item) Discard()       { i.isDiscarded.Store(true) }

func TestEachItemIsTakenOnceOrElseDiscarded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		made := make(chan *item, 9)
		p := New([]string{"a"}, 2, func(string) (*item, error) {
			i := &item{}
			made <- i
			return i, nil
		})
		time.Sleep(time.Second)
		dead, alive := <-made, <-made
		dead.hasEnded.Store(true)
		if got, _ := p.Take("a"); got != alive {
			t.Error("an item that has ended was taken")
		}
		for _, kind := range []string{"a", "b"} {
			if _, isTaken := p.Take(kind); isTaken {
				t.Errorf("there was another of %s", kind)
			}
		}
		time.Sleep(time.Second)
		if ready := p.Ready("a"); ready != 2 || len(made) != 2 {
			t.Errorf("%d are ready, of %d new ones", ready, len(made))
		}
		p.Close()
		if !dead.isDiscarded.Load() || alive.isDiscarded.Load() || !(<-made).isDiscarded.Load() || !(<-made).isDiscarded.Load() {
			t.Error("the wrong ones were discarded")
		}
	})
}

func TestAKindThatFailsIsRetriedSeldomAndHoldsNoOtherUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failures atomic.Int32
		p := New([]string{"broken", "sound"}, 1, func(kind string) (*item, error) {
			if kind == "broken" && failures.Add(1) < 10 {
				return nil, errors.New("no")
			}
			return &item{}, nil
		})
		defer p.Close()
		time.Sleep(10 * time.Second)
		if failures.Load() > 6 || p.Ready("sound") != 1 {
			t.Errorf("%d failures, and %d of the other", failures.Load(), p.Ready("sound"))
		}
		if time.Sleep(time.Hour); p.Ready("broken") != 1 {
			t.Error("it was given up")
		}
	})
}
