package bundle

import (
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestOnlyBuildKitsBundlesAreSteps(t *testing.T) {
	const executor = "/var/lib/docker/buildkit/executor"
	for _, c := range []struct {
		dir, hosts string
		want       bool
	}{
		{executor + "/id", executor + "/hosts.abc", true},
		{executor + "/other", executor + "/hosts", false},
		{"/run/containerd/io.containerd.runtime.v2.task/moby/id", executor + "/hosts", false},
		{"/run/containerd/io.containerd.runtime.v2.task/executor/id", "/etc/hosts", false},
	} {
		spec := &specs.Spec{Mounts: []specs.Mount{{Source: c.hosts, Destination: "/etc/hosts"}}}
		if got := IsBuildStep("id", c.dir, spec); got != c.want {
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
		"npm ...":   {"/usr/bin/npm", "--token", "secret"},
		"python ...": {"python", "-c", "secret"},
		"make":      {"make"},
		"make ; b":  {"/bin/bash", "-o", "pipefail", "-c", "make;b"},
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
