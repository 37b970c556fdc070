package bundle

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyBuildKitsBundlesAreSteps(t *testing.T) {
	for _, c := range []struct {
		folder, file string
		want         bool
	}{
		{"executor", "runc-log.json", true},
		{"executor", "other", false},
		{"moby", "runc-log.json", false},
	} {
		dir := filepath.Join(t.TempDir(), c.folder)
		if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, c.file), nil, 0o644)); err != nil {
			t.Fatal(err)
		}
		if got := IsBuildStep(filepath.Join(dir, "id")); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAnOutlineHasProgramsAndNoArguments(t *testing.T) {
	for script, want := range map[string]string{
		"make":                                   "make",
		"":                                       "...",
		"apt-get update && apt-get install curl": "apt-get ... && apt-get ...",
		"curl -u me:secret host | sh":            "curl ... | sh",
		"KEY=secret OTHER='a secret' ./install":  "... ./install",
		`login "one; secret" 'two && secret'; b`: "login ... ; b",
		`login one\;secret "\"; secret"; b`:      "login ... ; b",
		"a 2>&1 secret >out || b":                "a ... || b",
		"a &>secret":                             "a & ...",
		"a >|secret":                             "a ...",
		"a $KEY \"${KEY}\"\nb":                   "a ... ; b",
		"cat <<END\nsecret\nEND":                 "cat ...",
		"a $(b; secret)":                         "a ...",
		`a "$(b "; secret")"`:                    "a ...",
		"a `b; secret`":                          "a ...",
		"a ${KEY:-;secret}":                      "a ...",
		`a $'\'; secret'`:                        "a ...",
		"a # b; secret":                          "a ...",
		"a 'b; secret":                           "a ...",
		"case $KEY in\nsecret|b) c;; esac":       "...",
		"[[ $KEY =~ a|secret ]]":                 "...",
		"> secret a":                             "...",
	} {
		if got := Outline([]string{"/bin/sh", "-c", script}); got != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
	for want, args := range map[string][]string{
		"npm ...":    {"/usr/bin/npm", "--token", "secret"},
		"python ...": {"python", "-c", "secret"},
		"make":       {"make"},
		"make ; b":   {"/bin/bash", "-o", "pipefail", "-c", "make;b"},
	} {
		if got := Outline(args); got != want {
			t.Errorf("%q: got %q", args, got)
		}
	}
}

func TestAnOutlineIsShort(t *testing.T) {
	for _, length := range []int{longestOutline, longestOutline + 1, 1 << 20} {
		name := strings.Repeat("a", length)
		got := Outline([]string{"sh", "-c", name})
		if (got == name) != (length == longestOutline) || len(got) > longestOutline+len(elision) {
			t.Errorf("a name of %d: got %q", length, got)
		}
	}
}
