package policy

import (
	"errors"
	"fmt"
	"hardened"
	"hardened/internal/testutil/seeded"
	"net/netip"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

var testNode = Node{
	Arch:         "amd64",
	Size:         Limits{Memory: 16 << 30, MilliCPUs: 8000, Tasks: 32768, OpenFiles: 1 << 20},
	MaxOpenFiles: 1 << 20,
	MinOOMScore:  -1000,
}

type fataler interface {
	Helper()
	Fatal(...any)
}

func parse(t fataler, text string) *Config {
	t.Helper()
	config, err := ParseConfig("config.toml", []byte(text), testNode)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestBuiltInProfilesKeepTheirPromisedValues(t *testing.T) {
	config := parse(t, "")
	want := &Profile{
		Name:       "default",
		Limits:     Limits{Memory: 512 << 20, MilliCPUs: 2000, Tasks: 1024, OpenFiles: 65536},
		Ceilings:   Limits{Memory: 12 << 30, MilliCPUs: 8000, Tasks: 24576, OpenFiles: 524288},
		Network:    Network{Mode: NetworkAllowlist},
		Filesystem: Filesystem{Mode: FilesystemWritable},
		Detection: Detection{
			Window:        time.Minute,
			Patterns:      3,
			Denials:       20,
			WatchedCalls:  4,
			MemoryPercent: 90,
			ExecPercent:   80,
		},
	}
	if got := config.profiles["default"]; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if debug := config.profiles["debug"]; debug.Limits != want.Limits ||
		!strings.Contains(fmt.Sprint(debug.Permit.Syscalls), "ptrace personality") {
		t.Errorf("got %+v", debug)
	}
	small := testNode
	small.Size.Memory, small.Size.MilliCPUs = 256<<20, 1000
	if config, err := ParseConfig("", nil, small); err != nil || config.profiles["default"].Ceilings.Memory != 512<<20 {
		t.Errorf("on a small node a ceiling must not fall below its limit: %v", err)
	}
}

func TestExampleConfigChangesNoProfileAndItsCommentsAreValid(t *testing.T) {
	builtin := parse(t, "")
	if example := parse(
		t,
		hardened.ExampleConfig(),
	); !reflect.DeepEqual(example.profiles, builtin.profiles) ||
		fmt.Sprint(
			example.Selectable(),
		) != "[adversarial agent agent-gvisor black compile gray judge learn red white workspace]" {
		t.Error("the example changes something")
	}
	uncommented := regexp.MustCompile(`(?m)^#(\S)`).ReplaceAllString(hardened.ExampleConfig(), "$1")
	build, standard := parse(t, uncommented).profiles["build"], builtin.profiles["default"]
	build.Limits.Budgets, build.Ceilings.Budgets = Budgets{}, Budgets{}
	if build.Limits != standard.Limits || build.Ceilings != standard.Ceilings || build.Detection != standard.Detection {
		t.Errorf("the example's values are not the built-in ones: %+v", build)
	}
}

func TestVersion1ConfigKeepsItsMeaning(t *testing.T) {
	content, err := os.ReadFile("testdata/config-v1.toml")
	if err != nil {
		t.Fatal(err)
	}
	config := parse(t, string(content))
	to := func(prefix string, port uint16) Destination {
		return Destination{Addresses: netip.MustParsePrefix(prefix), Port: port}
	}
	want := &Profile{
		Name:     "tests",
		Limits:   Limits{Memory: 2 << 30, Swap: 64 << 20, MilliCPUs: 500, Tasks: 256, OpenFiles: 4096},
		Ceilings: Limits{Memory: 8 << 30, Swap: 64 << 20, MilliCPUs: 4000, Tasks: 24576, OpenFiles: 524288},
		Network: Network{Mode: NetworkAllowlist, Allow: []Destination{
			to("10.2.0.0/16", 6379), to("192.0.2.7/32", 80), to("192.0.2.7/32", 443), to("2001:db8::/32", 22),
		}},
		Permit: Permit{
			Capabilities:   []string{"CAP_NET_RAW"},
			Syscalls:       []string{"unshare"},
			Devices:        []string{"/dev/fuse"},
			Mounts:         []string{"/sys/kernel"},
			HostNamespaces: []string{"uts"},
		},
		Require: Require{UserNamespace: true},
	}
	want.Filesystem, want.Detection = config.profiles["default"].Filesystem, config.profiles["default"].Detection
	if got := config.profiles["tests"]; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	agents, api := config.profiles["agents"], []Destination{named("api.example.com", 443)}
	if got, want := []any{agents.Network, agents.Credentials, agents.Require, agents.Permit}, []any{
		Network{
			Mode:  NetworkAllowlist,
			Allow: []Destination{named("api.example.com", 80), api[0], named("*.example.org", 443)},
			MayRequest: []Destination{
				named("*.example.net", 22),
			},
			Private:   []Pattern{"git.example.com"},
			Unchecked: []Pattern{"app"},
			Resolvers: []netip.AddrPort{netip.MustParseAddrPort("192.0.2.53:53")},
			Roots:     []string{"/etc/company.pem"},
			Mocks: []Mock{
				{named("bank.example", 443), "127.0.0.1:8443"},
			},
			Rules: []RequestRule{{api, []string{"POST"}, []string{"/v1/**"}, "Weather"}},
			Proxy: Proxy{"proxy.example.com:3128", "/etc/hardened/secrets/proxy"},
			Judge: Judge{
				"https://llm.example/v1",
				"llm.example:443",
				"small",
				"/etc/hardened/secrets/judge",
				5 * time.Second,
				false,
			},
		},
		[]Credential{
			{
				Env:            "API_TOKEN",
				File:           "/etc/hardened/secrets/api",
				Hosts:          api,
				Header:         "x-api-key",
				AllowOtherKeys: true,
			},
		},
		Require{NoPlainSecrets: true},
		Permit{Variables: []string{"DB_PASSWORD"}},
	}; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if got := config.profiles["debug"].Limits.Tasks; got != 256 {
		t.Errorf("a change to default did not reach debug: %d tasks", got)
	}
	if got := fmt.Sprint(config.Selectable()); got != "[debug tests]" {
		t.Errorf("selectable: %s", got)
	}
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	want := parse(t, "[profiles.a.limits]\nmemory = 536870912\ncpus = 0.5\n"+
		"[profiles.a.permit]\ncapabilities = ['CAP_NET_RAW']").profiles["a"]
	for _, size := range []string{"512m", "512M", "512 MiB", "512mb", "512Mi", " 0.5 GiB ", "524288k"} {
		text := "\ufeff[Profiles.A.Limits]\r\nMemory = \"" + size + "\"\r\nCPUs = '500m'\r\n\r\n" +
			"[Profiles.A]\r\npermit.capabilities = [' net_raw ',]"
		if got := parse(t, text).profiles["a"]; !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", size, got)
		}
	}
}

func TestWhatWasWrittenLastHoldsBetweenLimitAndCeiling(t *testing.T) {
	config := parse(t, "profiles.low.ceilings.memory = '64m'\nprofiles.high.limits.memory = '14g'")
	for name, want := range map[string]int64{"low": 64 << 20, "high": 14 << 30} {
		if p := config.profiles[name]; p.Limits.Memory != want || p.Ceilings.Memory != want {
			t.Errorf("%s: limit %d, ceiling %d", name, p.Limits.Memory, p.Ceilings.Memory)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	var chain, many strings.Builder
	for i := range maxAncestors + 1 {
		fmt.Fprintf(&chain, "profiles.p%d.extends = 'p%d'\n", i, i+1)
	}
	for i := range 11_000 {
		fmt.Fprintf(&many, "k%d = 1\n", i)
	}
	for text, want := range map[string]string{
		"\n\nselectible = []": `:3: selectible: unknown key; the nearest ` +
			`valid key is "selectable"`,
		"[profiles.a]\n[profiles.a.limit]": `:2: profiles.a.limit: unknown key; the ` +
			`nearest valid key is "limits"`,
		"#\nprofiles.a = { limits = { mem = 1 } }": `:2: profiles.a.limits.mem: unknown key; the ` +
			`nearest valid key is "memory"`,
		"[profiles.a]\nselectable = []":        `:2: profiles.a.selectable: unknown key`,
		"[[profiles.a]]":                       `:1: profiles.a: must be a table`,
		"[profiles.'a b']":                     `:1: profiles.a b: a profile's name`,
		"[profiles.a]\n[profiles.A]":           `:2: profiles.a: already given on line 1`,
		"version = 2":                          `:1: version: this release reads version 1`,
		"a = 1\na = 2":                         `:2: `,
		"\n[profiles.a.limits]\nmemory = 512m": `:3: `,
		"profiles.a.limits.memory = 512":       `512B is too little`,
		"profiles.a.limits.memory = 'lots'":    `"lots" is not a size`,
		"profiles.a.limits.memory = -1":        `"-1" is not a size`,
		"profiles.a.limits.memory = '99999p'":  `is not a size`,
		"profiles.a.limits.memory = '200%'":    `more than the whole node`,
		"profiles.a.limits.cpus = nan":         `is not a number of CPUs`,
		"profiles.a.limits.cpus = 0":           `too little`,
		"profiles.a.limits.tasks = 20.5":       `is not a whole number`,
		"profiles.a.limits.tasks = true":       `is not a whole number`,
		"[profiles.a]\nlimits.cpus = 4\nceilings.cpus = 3": `:3: profiles.a.ceilings.cpus: 3 is below ` +
			`the limit of 4 on line 2`,
		"\ndefault_profile = 'defualt'": `:2: default_profile: there is no profile ` +
			`"defualt"; the nearest is "default"`,
		"selectable = 'debug'":                                  `must be a list`,
		"selectable = [1]":                                      `item 1 must be a string`,
		"namespaces.n.selectable = ['x']":                       `there is no profile "x"`,
		"profiles.a.extends = 'b'\nprofiles.b.extends = 'a'":    `circle: a → b → a`,
		"profiles.default.extends = 'debug'":                    `circle`,
		chain.String() + "[profiles.p17]":                       `more than 16 ancestors`,
		"profiles.a.permit.syscalls = ['init_module']":          `can never be permitted`,
		"profiles.a.permit.syscalls = ['socket']":               `can never be permitted`,
		"profiles.a.permit.syscalls = ['ptarce']":               `the nearest is "ptrace"`,
		"profiles.a.permit.capabilities = ['SYS_MODULE']":       `can never be permitted`,
		"profiles.a.permit.capabilities = ['SYS_ADMN']":         `the nearest is "CAP_SYS_ADMIN"`,
		"profiles.a.permit.mounts = ['/x/..']":                  `can never be permitted`,
		"profiles.a.permit.devices = ['fuse']":                  `not an absolute path`,
		"profiles.a.permit.host_namespaces = ['mount']":         `can never be permitted`,
		"profiles.a.permit.host_namespaces = ['net']":           `the nearest is "network"`,
		"profiles.a.network.mode = 'open'":                      `unknown mode "open"`,
		"profiles.a.network.allow = ['https://example.com/v1']": `not a URL: "example.com"`,
		"profiles.a.network.allow = ['10.0.0.1/8']":             `host bits set; write 10.0.0.0/8 or 10.0.0.1`,
		"profiles.a.network.allow = ['10.0.0.1:0']":             `from 1 to 65535`,
		"profiles.a.network.allow = ['169.254.169.254']":        `no rule can allow a metadata address`,
		"profiles.a.network.allow = ['::ffff:169.254.169.254']": `in its own form`,
		"a = " + strings.Repeat("[", 100_000):                   `:1: `,
		many.String():                                           `more than 10000 keys`,
		strings.Repeat("#", MaxConfigSize+1):                    `larger than`,
	} {
		_, err := ParseConfig("config.toml", []byte(text), testNode)
		if err == nil || !strings.HasPrefix(err.Error(), "config.toml:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %.300v, want %q", text, err, want)
		}
	}
}

func TestChoose(t *testing.T) {
	config := parse(t, `selectable = ["debug", "a"]
		profiles = { a = {}, b = {}, c = {} }
		namespaces.tenant = { default_profile = "b", selectable = ["c"] }
		namespaces.plain = {}`)
	for _, c := range []struct{ pinned, annotation, namespace, want string }{
		{"", "", "", "default"},
		{"", "Debug", "", "debug"},
		{"", "default", "", "default"},
		{"a", "debug", "other", "a"},
		{"b", "", "", "[[exceptions.b.all]] with selectable = true"},
		{"", "nope", "", "may choose default, debug, a"},
		{"", "", "tenant", "b"},
		{"", "c", "tenant", "c"},
		{"", "debug", "tenant", `[[exceptions.debug."namespace:tenant"]] with`},
		{"debug", "", "tenant", `[[exceptions.debug."namespace:tenant"]] with`},
		{"", "default", "tenant", "not selectable"},
		{"", "", "plain", "default"},
		{"", "a", "plain", "not selectable"},
	} {
		profile, err := config.Choose(
			c.pinned,
			map[string]string{profileAnnotation: c.annotation, namespaceAnnotation: c.namespace},
		)
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			if !strings.Contains(c.want, " ") || !strings.Contains(refusal.Error(), c.want) {
				t.Errorf("%+v: %v", c, err)
			}
		} else if err != nil || profile.Name != c.want {
			t.Errorf("%+v: got %v, %v", c, profile, err)
		}
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add(hardened.ExampleConfig())
	f.Add(string(builtinConfig))
	f.Add("profiles = { a = { network.allow = ['[::1]:1'], extends = 'a' } }\n[[x.y]]\nz = [{ a = 1 }]")
	seeded.Fuzz(f, func(t *testing.T, text string) {
		config, err := ParseConfig("f", []byte(text), testNode)
		if err != nil {
			return
		}
		for _, p := range config.profiles {
			for _, l := range allLimits {
				if value := *l.in(&p.Limits); l.exceeds(l.least, value) || l.exceeds(value, *l.in(&p.Ceilings)) {
					t.Errorf("%s of %s is %d", l.key, p.Name, value)
				}
			}
		}
	})
}
