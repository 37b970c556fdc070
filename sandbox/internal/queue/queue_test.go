package queue

import (
	"context"
	"errors"
	"hardened/sandbox/internal/errkind"
	"slices"
	"testing"
	"testing/synctest"
)

func TestJobsRunInTheirOrderAndOneTooManyIsTurnedAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			q     Queue
			order = make(chan int, 4)
		)
		impatient, giveUp := context.WithCancel(t.Context())
		for i, ctx := range []context.Context{t.Context(), t.Context(), impatient, t.Context()} {
			go func() {
				if q.Enter(ctx, "", 1, 3) == nil {
					order <- i
				}
			}()
			synctest.Wait()
		}
		if err := q.Enter(t.Context(), "", 1, 3); !errors.Is(err, errkind.Busy) || len(order) != 1 {
			t.Errorf("got %v, with %d running", err, len(order))
		}
		giveUp()
		var got []int
		for range 3 {
			synctest.Wait()
			got = append(got, <-order)
			q.Leave("")
		}
		if !slices.Equal(got, []int{0, 1, 3}) || q.Enter(t.Context(), "", 1, 0) != nil {
			t.Errorf("got %v, with %d running", got, q.running)
		}
	})
}
