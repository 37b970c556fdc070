package cpulist

import "testing"

func TestCount(t *testing.T) {
	for list, want := range map[string]int64{
		"0":       1,
		"0-3,8\n": 5,
		"0-3, 2":  4,
		"0-8191":  8192,
		"0-8192":  0,
		"3-1":     0,
		"-1":      0,
		"all":     0,
		"":        0,
	} {
		if got := Count(list); got != want {
			t.Errorf("Count(%q) = %d, want %d", list, got, want)
		}
	}
}
