package lint

import (
	"strings"
	"testing"
)

func TestAnExceptionIsBlamedForWhatItAdds(t *testing.T) {
	const (
		all   = "[[exceptions.default.all]]\n"
		image = "[[exceptions.default.'image:a']]\n"
		key   = "credentials = [{ env = 'KEY', file = '/key', hosts = ['a.example'] }]\n"
	)
	for text, want := range map[string][]string{
		all + "network.allow = ['*.com']": {"config.toml:2: wide: exceptions.default.all.network.allow: anyone"},
		image + "permit.syscalls = ['ptrace']\n" + image + "permit.syscalls = ['mount']": {
			`config.toml:2: wide: exceptions.default."image:a".permit.syscalls: it lowers`, "config.toml:4: wide",
		},
		image + "network.allow = ['*.com']\n" + image + "network.allow = ['db:1']":        {"config.toml:2: wide"},
		image + "network.allow = ['db:1']\n" + all + "network.allow = ['*.com']":          {"config.toml:4: wide"},
		"profiles.default.network.allow = ['*.com']\n" + all + "network.allow = ['db:1']": {"config.toml:1: wide"},
		all + "programs = ['/work/**']\n" + image + "filesystem.writable = ['/work']":     {"written there"},
		image + key: {"config.toml:2: never matches"},
		image + key + "[[exceptions.default.sandbox]]\nnetwork.allow = ['a.example']": {"config.toml:2: never matches"},
		image + key + image + "network.allow = ['a.example']":                         nil,
		image + key + all + "network.allow = ['a.example']":                           nil,
		"[profiles.default]\n" + key + image + "network.allow = ['a.example']":        nil,
		"[profiles.a]\n[[exceptions.a.all]]\nlimits.tasks = 99":                       {"no container can have it"},
		"[profiles.a]\n[[exceptions.a.'image:a']]\nselectable = true":                 nil,
	} {
		got := warningsOf(t, text)
		isRight := len(got) == len(want)
		for i := 0; isRight && i < len(want); i++ {
			isRight = strings.Contains(got[i].String(), want[i])
		}
		if !isRight {
			t.Errorf("%s\ngot %v, want %q", text, got, want)
		}
	}
}
