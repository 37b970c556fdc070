package main

import (
	"strings"
	"testing"
)

func TestFlagsMayFollowArguments(t *testing.T) {
	for line, want := range map[string]string{
		"why c --json":                      "why --json c",
		"--root why --debug kill c 9 -a":    "--root why --debug kill -a c 9",
		"update c --resources - --memory=1": "update --resources - --memory=1 c",
		"run c -b dir -d":                   "run -b dir -d c",
		"run c -b":                          "run -b",
		"kill c -- -a":                      "kill -- c -a",
		"audit verify --json":               "audit --json verify",
		"exec -t c ls -l":                   "exec -t c ls -l",
		"ps c -ef":                          "ps c -ef",
		"list --root dir -q":                "--root dir list -q",
		"state c --debug --log=f":           "--debug --log=f state c",
		"spec --rootless":                   "spec --rootless",
		"exec --root d -t c ls --root e":    "--root d exec -t c ls --root e",
		"exec -e A=1 --env=B=2 c env -h":    "exec -e A=1 -e=B=2 c env -h",
		"list --root":                       "list --root",
		"nonsense c --json":                 "nonsense c --json",
		"--root":                            "--root",
	} {
		if got := strings.Join(hoistFlags(newApp(), strings.Fields("hardened "+line))[1:], " "); got != want {
			t.Errorf("%q became %q, want %q", line, got, want)
		}
	}
}

func TestNumbersOutOfRangeAreRejected(t *testing.T) {
	var (
		small    *uint16
		unsigned *uint64
		signed   *int64
	)
	if numberIn(&small)("65536") == nil || numberIn(&unsigned)("-1") == nil || numberIn(&signed)("1x") == nil {
		t.Error("a bad number was taken")
	}
	if err := numberIn(&signed)("-1"); err != nil || *signed != -1 {
		t.Errorf("-1 was not taken: %v", err)
	}
}
