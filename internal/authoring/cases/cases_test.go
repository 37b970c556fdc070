package cases

import (
	"fmt"
	"hardened/policy"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
)

var node = policy.Node{
	Arch:         "amd64",
	Size:         policy.Limits{Memory: 1 << 33, MilliCPUs: 4000, Tasks: 4096},
	MaxOpenFiles: 1 << 20,
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func try(profile, cases string) []Result {
	config := must(policy.ParseConfig("config.toml", []byte("[profiles.a]\n"+profile), node))
	return Try(
		must(Parse("cases.toml", []byte("version = 1\n[[cases]]\nprofile = 'a'\n"+cases))),
		config,
		policy.Caller{},
		node,
	)
}

func TestVersion1PassesAndItsOppositeFails(t *testing.T) {
	config := must(policy.ParseConfig("profile.toml", must(os.ReadFile("testdata/profile.toml")), node))
	all := must(Read("testdata/cases.toml"))
	if again := must(Parse("again", []byte(Format(all)))); len(all) != 45 || !slices.Equal(again, all) {
		t.Errorf("%d cases read back as %v", len(all), again)
	}
	for _, result := range Try(all, config, policy.Caller{}, node) {
		result.Want = map[Verdict]Verdict{Allow: Deny, Deny: Allow}[result.Want]
		opposite := Try([]Case{result.Case}, config, policy.Caller{}, node)[0]
		if !result.Passed || opposite.Passed || (result.Got == Deny) != (result.Reason != "") {
			t.Error(result)
		}
	}
}

func TestAFailureSaysWhichLineWouldPermitIt(t *testing.T) {
	const profile = "programs = ['/a']\nfilesystem.mode = 'temp_only'\nnetwork.allow = ['db:1']\n" +
		"tools.t = { programs = ['/a'], writable = [], allow = [] }"
	for cases, want := range map[string]string{
		"allow.run = ['/b']":                   `set programs = ["/a", "/b"] under [profiles.a]`,
		"allow.exec = ['/b c']":                "[profiles.a.tools.b]",
		"allow.write = ['/b/c']":               `set writable = ["/b"] under [profiles.a.filesystem]`,
		"allow.connect = ['db:2']":             `set allow = ["db:1", "db:2"] under [profiles.a.network]`,
		"tool = 't'\nallow.connect = ['db:1']": "[profiles.a.tools.t]",
		"tool = 't'\nallow.write = ['/tmp/a']": `set writable = ["/tmp"] under [profiles.a.tools.t]`,
	} {
		if got := try(profile, cases)[0]; got.Passed || !strings.Contains(got.String(), want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWhatIsNotKnownPassesNoCase(t *testing.T) {
	for cases, want := range map[string]string{
		"deny.run = ['/bin/sh']":                      "links into /usr",
		"allow.run = ['/bin/sh']":                     "links into /usr",
		"tool = 'x'\ndeny.run = ['/a']":               "has no scopes",
		"[[cases]]\nprofile = 'b'\ndeny.run = ['/a']": `no profile "b"`,
	} {
		got := try("programs = ['/usr/bin/**']", cases)[0]
		if got.Passed || got.Got != Unknown || !strings.Contains(got.Reason, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNoRangeAllowsAForbiddenAddress(t *testing.T) {
	for _, address := range policy.ForbiddenAddresses() {
		cases := fmt.Sprintf("deny.connect = [%q]", netip.AddrPortFrom(address, 80))
		got := try("network.allow = ['0.0.0.0/0', '::/0']", cases)[0]
		if !got.Passed {
			t.Error(got)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const head = "version = 1\n[[cases]]\nprofile = 'a'\n"
	var manyKeys strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&manyKeys, "k%d = 1\n", i)
	}
	for _, c := range []struct{ text, want string }{
		{"", "must begin with version = 1"},
		{"version =\u00a01", `in "version =\u00a01"`},
		{"version = 2\nnew = 1", "this release reads version 1"},
		{head, "no case in it"},
		{"version = 1\n[[cases]]", "number 1 needs profile"},
		{head + "allow.runs = ['/a']", `cases.toml:4: unknown key "cases.allow.runs"; a file has`},
		{head + "allow.run = '/a'", "cases.toml:4: the value is of the wrong type"},
		{head + "allow.run = ['/a'", "cases.toml:4: "},
		{head + "deny.run = ['/a']\nDeny.Run = ['/b']", `"Deny" and "deny" are the same key`},
		{head + "deny.run = ['sh']", `a: deny.run "sh": it must begin with a program's absolute path`},
		{head + "deny.run = ['/a b']", "a program alone"},
		{head + `deny.exec = ["/a 'b"]`, "left open"},
		{head + `deny.write = ["/a\u001b"]`, "invisible character"},
		{head + "deny.write = ['a']", "absolute path"},
		{head + "deny.write = ['/proc/sys/a']", "the kernel decides"},
		{head + "deny.connect = ['db']", "one host with its port"},
		{head + "deny.connect = ['10.0.0.0/8:1']", "one host with its port"},
		{head + "deny.connect = ['db:0']", "from 1 to 65535"},
		{head + "deny.connect = ['*.example.com:1']", "not a host name"},
		{head + "deny.request = ['https://a.example']", "a method and a URL"},
		{head + "deny.run = [" + strings.Repeat("'/a',", maxCases+1) + "]", "more than 4096 cases"},
		{manyKeys.String(), "more than 10000 keys"},
	} {
		if _, err := Parse("cases.toml", []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s\ngot %v, want %s", c.text, err, c.want)
		}
	}
}
