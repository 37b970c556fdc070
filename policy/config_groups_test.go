package policy

import (
	"fmt"
	"hardened/internal/codes"
	"slices"
	"strings"
	"testing"
)

const webGroup = "[destinations.web]\nallow = ['a.example', '*.b.example:8000-8099']\n"

func entries(count int, format string) string {
	var list []string
	for i := range count {
		list = append(list, fmt.Sprintf(format, i))
	}
	return "['" + strings.Join(list, "', '") + "']"
}

func loadText(t *testing.T, texts ...string) *Config {
	t.Helper()
	var files []File
	for i, text := range texts {
		files = append(files, File{fmt.Sprintf("%d.toml", i), []byte(text)})
	}
	config, err := LoadConfig(files, testNode)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestAGroupFromAnyFileStandsForItsEntries(t *testing.T) {
	config := loadText(t, `
		[profiles.default]
		network = { allow = ["@Web", "a.example", "@network"], may_request = ["@web"], rules = [{ hosts = ["@web"] }] }
		credentials = [{ env = "K", file = "/k", hosts = ["@web"] }]
		tools.a = { programs = ["/a"], allow = ["@web"] }
		tools.b = { programs = ["/b"], allow = ["@empty"] }
		[[exceptions.default.all]]
		network.deny = ["@web"]`, webGroup, "destinations.empty.allow = []")
	p, err := config.ProfileFor(Caller{}, "default")
	if err != nil || len(config.Mistakes()) > 0 {
		t.Fatal(err, config.Mistakes())
	}
	for i, list := range [][]Destination{
		p.Network.Allow, p.Network.MayRequest, p.Network.Rules[0].Hosts, p.Credentials[0].Hosts, p.Tools[0].Allow,
	} {
		if got := fmt.Sprint(list); got != "[a.example:80 a.example:443 *.b.example:8000-8099]" {
			t.Errorf("list %d is %s", i, got)
		}
	}
	if got := fmt.Sprint(p.Network.Deny); got != "[a.example:* *.b.example:8000-8099]" {
		t.Errorf("denied %s", got)
	}
	if !p.Network.Peers || p.Tools[1].Allow == nil {
		t.Errorf("got %+v", p)
	}
}

func TestMistakesWithGroupsAndTheNewKeysSayWhatIsWrong(t *testing.T) {
	const use = "[profiles.p.network]\n"
	many := "destinations.many.allow = " + entries(MaxDestinations, "h%d.example") + "\n"
	denyMany := many + "profiles.default.network.deny = ['@many']\n"
	for text, want := range map[string]string{
		webGroup + use + "allow = ['@wbe']":      `:4: profiles.p.network.allow: there is no group "@wbe"`,
		webGroup + use + "deny = ['@wbe']":       `the nearest is "@web"`,
		use + "allow = ['@networks']":            `the nearest is "@network"`,
		use + "allow = ['@network:80']":          "takes no port",
		webGroup + use + "allow = ['@web:22']":   "takes no port",
		use + "deny = ['@network']":              "cannot be used here",
		use + "may_request = ['@network']":       "cannot be used here",
		webGroup + use + "private = ['@web']":    "cannot be used here",
		"destinations.a.allow = ['@a']":          `a group cannot hold "@a"`,
		"destinations.a.allow = ['@network']":    "a group cannot hold",
		"destinations.network.allow = []":        "no group can have that name",
		"destinations.'a b'.allow = []":          "a group's name is",
		"destinations.a = ['a.example']":         "a group is a table",
		"[destinations.a]":                       "a group needs allow",
		"destinations.a.alow = []":               `the nearest valid key is "allow"`,
		"destinations.a.deny = []":               `"network.deny"`,
		"destinations.a.allow = ['a:9-8']":       "the lower one first",
		use + "proxy = 'http://proxy:80-81'":     "must be one host with its port",
		use + "mocks = { a = '127.0.0.1:*' }":    "must be one host with its port",
		use + "unlisted = 'recrod'":              `the nearest is "record"`,
		use + "ask_time = '2m'":                  "",
		use + "ask_time = '121s'":                "at most 120s",
		use + "ask_time = '0s'":                  "not a length of time",
		use + "deny = ['169.254.169.254']":       "",
		many + use + "allow = ['@many']":         "",
		many + use + "allow = ['@many', 'x']":    "with its groups, more than 256",
		denyMany + use + "deny = ['h0.example']": "",
		denyMany + use + "deny = ['x']":          "denies more than 256",

		"destinations.a.allow = " + entries(MaxDestinations+1, "h%d"):              "more than 256",
		"destinations.a.allow = ['169.254.169.254']\n" + use + "allow = ['@a']":    "no rule can allow",
		"destinations.a.allow = ['10.0.0.1']\n" + use + "rules = [{hosts=['@a']}]": "in the group at config.toml:1",
	} {
		_, err := ParseConfig("config.toml", []byte(text), testNode)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.200s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestAMistakeInAGroupStopsOnlyWhatUsesIt(t *testing.T) {
	config := loadText(t, `
		profiles.user.network.deny = ["@bad"]
		profiles.heir.extends = "user"
		profiles.other.network.allow = ["@twice"]
		destinations = { bad.allow = ["a b"], idle.allow = [1], twice.allow = [] }
		[[exceptions.default."image:x"]]
		network.allow = ["@bad"]`, "destinations.twice.allow = []")
	var got []string
	for _, m := range config.Mistakes() {
		got = append(got, fmt.Sprint(m.Group, m.Profiles, strings.Fields(m.Effect())[0]))
	}
	if want := []string{"bad[heir user]every", "idle[]no", "twice[other]every"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if _, err := config.ProfileFor(Caller{Image: "y"}, "default"); err != nil {
		t.Error(err)
	}
	if _, err := config.ProfileFor(Caller{Image: "x"}, "default"); !strings.Contains(fmt.Sprint(err), "0.toml:5") {
		t.Errorf("got %v", err)
	}
	if _, err := LoadConfig([]File{{"a", []byte(webGroup + "default_profile = 'judge'")}}, testNode); err == nil {
		t.Error("a top-level key below a group stopped only the group")
	}
}

func TestNoHeirOrExceptionLosesADenial(t *testing.T) {
	config := loadText(t, `
		profiles.default.network = { deny = ["a"], allow = ["@network"], unlisted = "record" }
		profiles.heir.network = { deny = ["b:22"], allow = ["a"] }
		profiles.last = { extends = "heir", network.deny = [] }
		exceptions.last.all = [{ network.deny = ["c"] }]
		exceptions.default.all = [{ network.allow = ["d"] }]
		exceptions.heir.all = [{ network.allow = ["@network"] }]`)
	for name, want := range map[string]string{
		"default": "[a:*] true record", "heir": "[a:* b:22] true record", "last": "[a:* b:22 c:*] false record",
		"red": "[a:*] false ",
	} {
		p, _ := config.ProfileFor(Caller{}, name)
		if got := fmt.Sprint(p.Network.Deny, p.Network.Peers, " ", p.Network.Unlisted); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestAFixInPlaceKeepsGroupsAsWritten(t *testing.T) {
	config := loadText(t, webGroup+`
		[profiles.default]
		network = { allow = ["@web", "@network"], may_request = ["@web"] }
		credentials = [{ env = "K", file = "/k", hosts = ["@web"] }]
		tools.a = { programs = ["/a"], allow = ["@web"] }
		[profiles.heir]
		network.allow = ["a.example"]`)
	p, _ := config.ProfileFor(Caller{}, "default")
	heir, _ := config.ProfileFor(Caller{}, "heir")
	request := ordinaryRequest()
	request.Spec.Annotations = map[string]string{allowAnnotation: "c:1"}
	_, refusal := p.Plan(request, testNode)
	inScope := p.FixFor(Attempt{Code: codes.Connection, Subject: "c", Port: 1, Scope: "a"})
	for got, want := range map[string]string{
		p.NameHint("c", 1):    `allow = ["@web", "@network", "c:1"] under`,
		heir.NameHint("c", 1): `allow = ["a.example", "c:1"] under`,
		inScope.String():      `allow = ["@web", "c:1"] under [profiles.default.tools.a]`,
		fmt.Sprint(refusal):   `may_request = ["@web", "c:1"]`,

		p.FixFor(Attempt{Code: codes.OtherKey, Subject: "a.example", Port: 443}).String(): `hosts = ["@web"]`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
