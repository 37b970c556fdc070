package main

import "testing"

func TestAPrefixMustBeThatOfOneID(t *testing.T) {
	for prefix, want := range map[string]string{"ab": "abc", "add": "add", "a": "", "": "", "bc": ""} {
		got, err := only("sandbox", prefix, []string{"abc", "add"}, func(id string) string { return id })
		if got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q and the error %v", prefix, got, err)
		}
	}
}

func TestControlPIsPassedOnUnlessControlQFollows(t *testing.T) {
	var keys leavingKeys
	for _, step := range []struct {
		typed, passed string
		leaves        bool
	}{{"\x11a\x10", "\x11a", false}, {"b", "\x10b", false}, {"\x10\x10", "\x10", false}, {"\x11c", "", true}} {
		if passed, leaves := keys.filter([]byte(step.typed)); string(passed) != step.passed || leaves != step.leaves {
			t.Errorf("%q passes %q, and leaves is %v", step.typed, passed, leaves)
		}
	}
}
