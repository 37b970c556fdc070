package policy

import (
	"slices"
	"strings"
	"testing"
)

// tenants has a profile a, its heir, and a profile that has nothing to do with them. A drop-in defines a.
const tenants = `selectable = ['a', 'heir', 'other', 'judge', 'red', 'black', 'debug']
profiles.heir.extends = 'a'
profiles.other.limits.tasks = 99
namespaces.leads-to-a.default_profile = 'a'
`

func load(t *testing.T, files []File) *Config {
	t.Helper()
	config, err := LoadConfig(files, testNode)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := ParseConfigFiles(files, testNode); err == nil || err.Error() != config.Mistakes()[0].Problem {
		t.Errorf("the strict parser gives %v, for %v", err, config.Mistakes())
	}
	return config
}

func expectRefusal(t *testing.T, want string) func(*Profile, error) {
	return func(p *Profile, err error) {
		t.Helper()
		if p != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, %v; want a refusal with %q", p, err, want)
		}
	}
}

func inNamespace(name string) map[string]string { return map[string]string{namespaceAnnotation: name} }

func TestAMistakeStopsItsProfileAndItsHeirsAlone(t *testing.T) {
	for text, want := range map[string]string{
		"profiles.a.limits.memroy = '1GiB'": `1.toml:1: profiles.a.limits.memroy: ` +
			`unknown key; the nearest`,
		"profiles.a.limits.memory = 'much'":                          "is not a size",
		"profiles.a.extends = 'nobody'":                              `there is no profile "nobody"`,
		"profiles.a.extends = 5":                                     "must be a string",
		"profiles.a.extends = 'heir'":                                "in a circle",
		"profiles.a = 5":                                             "must be a table",
		"profiles.a = {limits.tasks = 99, ceilings.tasks = 20}":      "is below the limit",
		"profiles.a.network.rules = [{hosts=['x.org'],purpose='p'}]": "a purpose needs a model",
		"profiles.a.permit.namespaces = ['pid']":                     "unknown key",
		"":                                                           `there is no profile "a"`,
	} {
		t.Run(text, func(t *testing.T) {
			config := load(t, filesOf(tenants, text))
			refused := expectRefusal(t, want)
			refused(config.Choose("a", nil))
			refused(config.Choose("", map[string]string{profileAnnotation: "heir"}))
			refused(config.Choose("", inNamespace("leads-to-a")))
			for _, name := range []string{"default", "other", "judge"} {
				if p, err := config.Choose(name, nil); err != nil || p.Name != name {
					t.Errorf("%s: got %v, %v", name, p, err)
				}
			}
			if stopped := config.Mistakes()[0].Profiles; !slices.Contains(stopped, "a") ||
				!slices.Contains(stopped, "heir") {
				t.Errorf("got %v", config.Mistakes())
			}
		})
	}
}

func TestABrokenChangeNeverLeavesTheLooserProfile(t *testing.T) {
	for text, stopped := range map[string]string{
		"profiles.red.limits.memroy = '9MiB'":                           "black gray red white",
		"profiles.debgu.permit.syscalls = []":                           "debgu debug",
		"profiles.'judge.limits' = {}":                                  "judge judge.limits",
		"profiles.'judge.v2' = {}":                                      "judge.v2",
		"profiles.learn.limits.memroy = 1":                              "learn",
		"profiles.other.limits.tasks = 20":                              "other",
		"default_profile = 'stirct'":                                    "stirct",
		"profiles.'my own'.limits.tasks = 20":                           "my own",
		"selectable = ['../x']":                                         "../x",
		"profiles = {b = {c = 1, extends = 'default2'}, default2 = {}}": "b",
	} {
		config := load(t, filesOf(tenants+"profiles.a = {}", text))
		if got := config.Mistakes(); len(got) != 1 || strings.Join(got[0].Profiles, " ") != stopped {
			t.Errorf("%s: got %v", text, got)
		}
		for name := range strings.FieldsSeq(stopped) {
			if p, ok := config.Profile(name); ok || slices.Contains(config.Sandbox().Choices(), name) {
				t.Errorf("%s: %s can be had: %v", text, name, p)
			}
		}
		if slices.Contains(config.Selectable(), "../x") {
			t.Errorf("%s would become a runtime's name", text)
		}
	}
	for _, text := range []string{
		"profiles.default.limits.memroy = 1", "profiles.defualt = {}", "profiles.limits.tasks = 20",
		"profiles.'default ' = {}",
	} {
		config := load(t, filesOf("selectable = ['debug']", text))
		expectRefusal(t, "1.toml:1")(config.Choose("", nil))
		expectRefusal(t, "1.toml:1")(config.Choose("debug", nil))
		expectRefusal(t, "1.toml:1")(config.ChooseForSandbox("judge"))
		if choices := config.Sandbox().Choices(); len(choices) > 0 {
			t.Errorf("%s: sandboxes may have %v", text, choices)
		}
	}
}

func TestAMistakeInANamespaceStopsThatNamespace(t *testing.T) {
	for _, text := range []string{
		"namespaces.n.defualt_profile = 'judge'", "namespaces.n.default_profile = ''",
		"namespaces.n.default_profile = 1",
		"namespaces.n.default_profile = 'jugde'", "namespaces.n = 1", "namespaces.m = {}\nnamespaces.n = {a = 1}",
	} {
		config := load(t, filesOf("", text))
		expectRefusal(t, "1.toml:")(config.Choose("", inNamespace("n")))
		if _, err := config.Choose("", inNamespace("m")); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
	twice := load(t, filesOf("namespaces.n.default_profile = 'judge'", "[namespaces.n]"))
	expectRefusal(t, "already defined")(twice.Choose("", inNamespace("n")))
}

func TestAMistakeThatCouldConcernAnyoneStopsAll(t *testing.T) {
	for _, text := range []string{
		"[profiles.a", "\x00", "[profile.a]", "defualt_profile = 'judge'", "version = 2", "profiles = 1",
		"[profiles.a.limits]\nmemroy = 1\ndefault_profile = 'judge'", "[profiles]\ndefault_profile = 'judge'",
		"[profiles.a]\nprofiles.default.limits.tasks = 20", "[namespaces.n]\nnamespaces.m.default_profile = 'judge'",
	} {
		if config, err := LoadConfig(filesOf("", text), testNode); err == nil {
			t.Errorf("%q: got only %v", text, config.Mistakes())
		}
	}
}

func TestTheSecretsOfAStoppedProfileStaySecret(t *testing.T) {
	config := load(t, filesOf("", `[profiles.a]
limits.memroy = 1
credentials = [{ env = "A", fiel = "/keys/a" }]
permit.mounts = ["/srv"]
[profiles.heir]
extends = "a"
network.proxy_login = "/keys/proxy"`))
	if got := config.SecretFiles(); !slices.Equal(got, []string{"/keys/a", "/keys/proxy"}) {
		t.Errorf("got %v", got)
	}
}
