package main

import (
	"cmp"
	"strings"
	"testing"
)

func TestFlagsMayFollowAnIDUnlessTheyAreAnotherPrograms(t *testing.T) {
	for line, want := range map[string]string{
		"rm a b --snapshot":               "rm --snapshot a b",
		"attach a 5 --offset -1 -i":       "attach --offset -1 -i a 5",
		"create base -e A=b --env C=d":    "create -e A=b -e C=d base",
		"cp x a: -u root":                 "cp -u root x a:",
		"exec -iu root a ls -u -h":        "",
		"exec -w /tmp a -- ls -w":         "",
		"run --profile red a.py --config": "",
		"run --profile red -- ls -h":      "",
		"rm a --generate-bash-completion": "",
	} {
		got := hoistFlags(newApp(), strings.Fields("program "+line))[1:]
		if strings.Join(got, " ") != cmp.Or(want, line) {
			t.Errorf("%s became %q", line, got)
		}
	}
}
