package environ

import (
	"slices"
	"testing"
)

func TestTheLastValueHolds(t *testing.T) {
	env := []string{"A=1", "AB=2", "C=3", "A=x=y", "C="}
	for name, want := range map[string]string{"A": "x=y", "AB": "2", "C": "", "D": ""} {
		if got := Get(env, name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if got := Compact(env); !slices.Equal(got, []string{"AB=2", "A=x=y", "C="}) {
		t.Errorf("got %q", got)
	}
}
