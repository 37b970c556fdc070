package lint

import (
	"fmt"
	"hardened/policy"
	"strings"
	"testing"
)

func warningsOf(t *testing.T, text string) []Warning {
	t.Helper()
	config, err := policy.ParseConfig(
		"config.toml",
		[]byte(text),
		policy.Node{Size: policy.Limits{Memory: 1 << 33, MilliCPUs: 4000, Tasks: 4096}},
	)
	if err != nil {
		t.Fatal(err)
	}
	return Config(config)
}

func TestEachMistakeGetsOneWarning(t *testing.T) {
	const (
		api        = "network.allow = ['api.example.com']\n"
		credential = "credentials = [{ env = 'KEY', file = '/key', hosts = [%q], allow_other_keys = %t }]"
	)
	for _, c := range []struct{ text, want string }{
		{"network.allow = ['0.0.0.0/0']", "wide: profiles.a.network.allow: 0.0.0.0/0 is a range wider than /16"},
		{"network.allow = ['[2000::/3]:22']", "wider than /48"},
		{
			"network.may_request = ['*.com']",
			"wide: profiles.a.network.may_request: anyone can have a name that *.com covers",
		},
		{
			"extends = 'workspace'\nprograms = ['/bin/sh']",
			"no container can run: refused permit.new_privileges together with programs or tools",
		},
		{"extends = 'workspace'\ntools.t.programs = ['/a']", "profiles.a.tools.t.programs: no container can run"},
		{"extends = 'workspace'\nuser_namespace = 'engine'", "a.user_namespace: no container can run unless"},
		{"extends = 'workspace'\nrequire.no_capabilities = true", "a.require.no_capabilities: sudo and su fail"},
		{"network.allow = ['*.co.uk']", "anyone can have"},
		{"network.allow = ['*.github.io']", "anyone can have"},
		{"network.allow = ['*.amazonaws.com']", "anyone can have"},
		{"network.allow = ['192.0.2.1:53']", "a resolver that the gate does not filter"},
		{api + "network.private = ['*.com']", "at your own network"},
		{api + "network.unchecked = ['api.example.com']", "any site that shares its address"},
		{api + fmt.Sprintf(credential, "*.example.com", false), "goes to every host"},
		{api + fmt.Sprintf(credential, "api.example.com", true), "another account"},
		{api + "network.rules = [{ hosts = ['api.example.com'] }]", "rule 1 fits every request"},
		{
			api + "network.rules = [{ hosts = ['api.example.com:443'], methods = ['GET'] }]",
			"api.example.com:80 is allowed too",
		},
		{"filesystem = { mode = 'temp_only', writable = ['/etc'] }", "/etc holds"},
		{"programs = ['/work/**']\nfilesystem.writable = ['/work']", "whatever is written there may run"},
		{"programs = ['/*/**']", "every folder"},
		{"tools.t = { programs = ['/a'], arguments = [{ pattern = '.+' }] }", "accepts any option"},
		{"permit.capabilities = ['SYS_ADMIN']", "wide: profiles.a.permit.capabilities: it lowers the floor"},

		{
			api + "network.mode = 'blocked'",
			`never matches: profiles.a.network.allow: it counts only if network.mode is "allowlist"`,
		},
		{
			"network.allow = ['*.example.com:22', 'a.example.com:22']",
			"a.example.com:22 adds nothing to *.example.com:22",
		},
		{api + fmt.Sprintf(credential, "api.example.org", false), "network.allow lacks api.example.org"},
		{api + fmt.Sprintf(credential, "api.example.com:80", false), "never sent over plain HTTP"},
		{"network.rules = [{ hosts = ['a.example'], paths = ['/a'] }]", "network.allow lacks a.example"},
		{api + "network.rules = [{ hosts = ['api.example.com'], methods = ['connect'] }]", "CONNECT does not pass"},
		{api + "network.rules = [{ hosts = ['api.example.com'], paths = ['/a/../b'] }]", "no path with .."},
		{"network.private = ['git.example.com']", "network.allow lacks git.example.com"},
		{"network.proxy_login = '/login'", "there is no proxy"},
		{"network.judge = { url = 'http://127.0.0.1:1', model = 'm' }", "no rule has a purpose"},
		{"programs = []", "no container can start"},
		{"filesystem.writable = ['/work']", "everything is writable"},
		{"output.redact = ['a']\noutput.filter = false", "output.filter is false"},
		{"programs = ['/a/**']\ntools.t.programs = ['/b']", "the profile's programs lack /b"},
		{
			"filesystem.mode = 'read_only'\ntools.t = { programs = ['/a'], writable = ['/tmp'] }",
			"/tmp is read-only in the profile",
		},
		{"tools.s.programs = ['/a']\ntools.t.programs = ['/a']", "the scope s takes every exec of /a first"},
	} {
		got := warningsOf(t, "selectable = ['a']\n[profiles.a]\n"+c.text)
		if len(got) != 1 || !strings.Contains(got[0].String(), c.want) {
			t.Errorf("%s\ngot %v, want %s", c.text, got, c.want)
		}
	}
}

func TestSoundRulesGetNone(t *testing.T) {
	for _, text := range []string{
		"",
		"selectable = ['debug']",
		// The profile judge inherits this, and has no allowlist.
		"profiles.default.network.allow = ['*.example.com', '10.2.0.0/16:6379', '*.svc.cluster.local', '*.internal']",
		"profiles.default = { programs = ['/usr/bin/py*', '/opt/**'], " +
			"tools.t.programs = ['/usr/bin/python3', '/opt/*/bin/a', '/usr/**'] }",
		"namespaces.n.default_profile = 'a'\n[profiles.a]",
		// A base may leave it to its heirs to allow the host.
		"selectable = ['b']\nprofiles.a.network.private = ['git.example.com']\n" +
			"profiles.b = { extends = 'a', network.allow = ['git.example.com'] }",
	} {
		if got := warningsOf(t, text); len(got) > 0 {
			t.Errorf("%s\ngot %v", text, got)
		}
	}
}

func TestWarningsComeOnceAndInOrder(t *testing.T) {
	got := fmt.Sprint(
		warningsOf(t, "\n[profiles.unused]"+strings.Repeat("\n", 8)+"[profiles.default]\nnetwork.allow = ['*.com']"),
	)
	const want = `[config.toml:2: never matches: profiles.unused: no container can have it; ` +
		`add "unused" to selectable ` +
		`config.toml:11: wide: profiles.default.network.allow: anyone can have a name that *.com covers]`
	if got != want {
		t.Errorf("got %s", got)
	}
}
