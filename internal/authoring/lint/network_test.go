package lint

import (
	"strings"
	"testing"
)

func TestRangesDenialsAndGroupsGetOneWarningOrNone(t *testing.T) {
	const rule = "\nrules = [{ hosts = ['a.example'], methods = ['GET'] }]"
	for text, want := range map[string]string{
		"unlisted = 'record'":                                 "a.network.unlisted: egress is not enforced",
		"unlisted = 'ask'\nask_time = '5s'" + rule:            "",
		"unlisted = 'deny'\nmode = 'blocked'":                 "",
		"ask_time = '5s'":                                     `only if network.unlisted is "ask"`,
		"allow = ['a.example']\ndeny = ['*.example']":         "network.deny wins over it for a.example",
		"allow = ['a.example']\ndeny = ['a.example:80']":      "",
		"deny = ['a', 'a:1']":                                 "a:1 adds nothing to a:*",
		"allow = ['a:1-9', 'a:5']":                            "a:5 adds nothing to a:1-9",
		"allow = ['10.0.0.0/8:100-200']":                      "10.0.0.0/8 is a range wider",
		"allow = ['10.0.0.0/24:*']":                           "10.0.0.0/24:* opens over 1024 ports",
		"allow = ['10.0.0.0/24:1001-2025']":                   "opens over 1024 ports",
		"allow = ['10.0.0.0/24:1001-2024']":                   "",
		"allow = ['10.0.0.1:*']":                              "10.0.0.1:53 is a resolver",
		"allow = ['10.0.0.1:*']\ndeny = ['10.0.0.1:53']":      "",
		"allow = ['a.example:*']" + rule:                      "on only some of those ports",
		"allow = ['a.example:1-9']\nprivate = ['*.example']":  "",
		"[destinations.idle]\nallow = []":                     `never matches: destinations.idle: no list has "@idle"`,
		"allow = ['@g']\n[destinations.g]\nallow = ['*.com']": "anyone can have",
	} {
		got := warningsOf(t, "selectable = ['a']\n[profiles.a.network]\n"+text)
		if len(got) != min(len(want), 1) || want != "" && !strings.Contains(got[0].String(), want) {
			t.Errorf("%s\ngot %v, want %s", text, got, want)
		}
	}
}
