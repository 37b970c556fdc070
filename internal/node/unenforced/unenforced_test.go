package unenforced

import (
	"hardened/policy"
	"strings"
	"testing"
)

func TestWhichProfilesRecord(t *testing.T) {
	const ci = "profiles.ci.network.unlisted = 'record'\n"
	for text, want := range map[string]string{
		"":                                     "",
		"profiles.ci.network.unlisted = 'ask'": "",
		ci + "profiles.heir.extends = 'ci'":    "ci, heir",
		ci + "profiles.ci.network.mode = 'blocked'":                   "",
		ci + "[[exceptions.ci.all]]\nnetwork.unlisted = 'deny'":       "",
		ci + "[[exceptions.ci.'image:a']]\nnetwork.unlisted = 'deny'": "ci",
		`[[exceptions.default.'image:a']]
		network.unlisted = 'record'
		[[exceptions.default.'image:a']]
		limits.memory = '1g'
		[[exceptions.default.'image:b']]
		limits.memory = '1g'`: "default for image:a",
	} {
		node := policy.Node{Size: policy.Limits{Memory: 64 << 30, MilliCPUs: 8000, Tasks: 1 << 20}}
		config, err := policy.ParseConfig("config.toml", []byte(text), node)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(In(config), ", "); got != want {
			t.Errorf("got %q, want %q, for:\n%s", got, want, text)
		}
	}
}
