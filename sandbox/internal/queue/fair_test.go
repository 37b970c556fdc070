package queue

import (
	"strings"
	"testing"
	"testing/synctest"
)

// play has a run arrive for each letter, and then ends them one by one, the oldest first.
func play(t *testing.T, arrivals string, mostRunning, mostWaiting int) (ran, refused string) {
	t.Helper()
	var q Queue
	admitted := make(chan string, len(arrivals))
	turnedAway := make(chan string, len(arrivals))
	for caller := range strings.SplitSeq(arrivals, "") {
		go func() {
			if q.Enter(t.Context(), caller, mostRunning, mostWaiting) == nil {
				admitted <- caller
			} else {
				turnedAway <- caller
			}
		}()
		synctest.Wait()
	}
	for len(admitted) > 0 {
		caller := <-admitted
		ran += caller
		q.Leave(caller)
		synctest.Wait()
	}
	for len(turnedAway) > 0 {
		refused += <-turnedAway
	}
	if len(q.shares) > 0 {
		t.Errorf("it still knows of %v", q.shares)
	}
	return ran, refused
}

func TestCallersAreTakenInTurn(t *testing.T) {
	for _, test := range []struct {
		arrivals         string
		running, waiting int
		ran, refused     string
	}{
		{"aaaabbc", 1, 9, "abcabaa", ""},
		{"aaaaab", 2, 9, "aabaaa", ""},
		{"aaab", 1, 3, "abaa", ""},
		{"aaaab", 1, 3, "abaa", "a"},
		{"aaaabbbb", 1, 3, "abab", "aabb"},
		{"abcd", 1, 2, "abc", "d"},
		{"aab", 2, 0, "aa", "b"},
	} {
		synctest.Test(t, func(t *testing.T) {
			ran, refused := play(t, test.arrivals, test.running, test.waiting)
			if ran != test.ran || refused != test.refused {
				t.Errorf("%+v: %s ran and %s were refused", test, ran, refused)
			}
		})
	}
}
