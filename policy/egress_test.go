package policy

import (
	"fmt"
	"hardened/internal/environ"
	"hardened/internal/paths"
	"hardened/internal/testutil/seeded"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func egressOf(t *testing.T, profile string) Egress {
	t.Helper()
	plan, err := parse(t, "[profiles.default]\n"+profile).profiles["default"].Plan(ordinaryRequest(), testNode)
	if err != nil {
		t.Fatal(err)
	}
	return plan.Egress
}

func TestAHostHasOneForm(t *testing.T) {
	for text, want := range map[string]Host{
		"API.Example.COM.": "api.example.com", "my_db": "my_db", "1.example": "1.example", "0xford": "0xford",
		"": "", ".": "", "a..b": "", "a.b..": "", "a\x00.b": "", "a b": "", "a/b": "", "a.b:1": "", "*.b": "",
		"\u212aey.example": "", "bücher.example": "",
		"127.1": "", "2130706433": "", "0x7f.0x1": "", strings.Repeat("a", 64) + ".b": "",
		strings.Repeat("a.", 127) + "b": "",
	} {
		if got, err := ParseHost(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestAWildcardMatchesAtALabelAndAnEmptyListDenies(t *testing.T) {
	egress := egressOf(t, `network.allow = ["*.example.org:443", "db:5432", "0.0.0.0/0:22"]`)
	for host, want := range map[Host]bool{
		"a.example.org": true, "a.b.example.org": true, "example.org": false,
		"badexample.org": false, "a.example.org.evil": false, "": false,
	} {
		if egress.AllowsHost(host, 443) != want || egress.Resolves(host) != want || egress.AllowsHost(host, 80) ||
			egress.AllowsHost(host, 22) ||
			egressOf(t, "").Resolves(host) {
			t.Errorf("%q: want %v on port 443 alone", host, want)
		}
	}
}

func TestNoNameLeadsToAMetadataAddress(t *testing.T) {
	egress, node := egressOf(
		t,
		`network.private = ["*.corp.example"]`,
	), []netip.Addr{
		netip.MustParseAddr("198.51.100.1"),
	}
	mayLead := func(host Host, address string) bool {
		return egress.MayLeadTo(host, netip.MustParseAddr(address), node)
	}
	forbidden := []string{
		"::ffff:169.254.169.254",
		"64:ff9b::169.254.169.254",
		"2002:a9fe:a9fe::1",
		"fd00:ec2::254%eth0",
	}
	for _, address := range ForbiddenAddresses() {
		forbidden = append(forbidden, address.String())
	}
	private := []string{
		"10.0.0.1",
		"172.16.0.1",
		"192.168.0.1",
		"127.0.0.1",
		"0.0.0.0",
		"169.254.0.1",
		"100.64.0.1",
		"198.18.0.1",
		"224.0.0.1",
		"255.255.255.255",
		"198.51.100.1",
		"::",
		"::1",
		"fe80::1",
		"fd00::1",
		"::ffff:10.0.0.1",
		"64:ff9b::10.0.0.1",
		"::10.0.0.1",
	}
	for _, host := range []Host{
		"www.example", "corp.example", "git.corp.example", "db", "db.svc.cluster.local",
		"db.internal",
	} {
		isPrivate := host != "www.example" && host != "corp.example"
		for _, address := range slices.Concat(forbidden, private, []string{"203.0.113.1", "2001:db8::1"}) {
			if want := !slices.Contains(forbidden, address) &&
				(isPrivate || !slices.Contains(private, address)); mayLead(
				host,
				address,
			) != want {
				t.Errorf("%s to %s: want %v", host, address, want)
			}
		}
	}
}

func TestAPathCannotLeaveItsRule(t *testing.T) {
	egress := egressOf(
		t,
		"[[profiles.default.network.rules]]\nhosts = ['a.example']\npaths = ['/v1/**', '/repos/*/issues']",
	)
	for path, want := range map[string]bool{
		"/v1": true, "/v1/": true, "/v1/a/b": true, "/v1/a%2Fb": true, "/%761/a": true, "/repos/x/issues": true,
		"/v1/a..b": true,
		"":         false, "/v10": false, "//v1/a": false, "/V1/a": false, "/v1%2Fa": false, "/repos/x/y/issues": false,
		"/repos/x%2Fy/issues": false, "/repos/x/issues/1": false,
		"/repos/./issues": false, "/repos//issues": false, "/v1/../a": false, "/v1/%2E%2e/a": false, "/v1/..;/a": false,
		"/v1/%252e%252e/a": false, `/v1/..\a`: false, "/v1/a%2F..%2F..%2Fb": false, "/v1/%00": false, "/v1/%": false,
	} {
		if _, fits := egress.RuleFor("a.example", 443, "GET", path); fits != want {
			t.Errorf("%q: want %v", path, want)
		}
	}
}

func TestTheNarrowestMockWins(t *testing.T) {
	egress := egressOf(t, `network.mocks = { "*.example" = "localhost:1", "a.example:443" = "[::1]:2" }`)
	wide, _ := egress.MockFor("a.example", 80)
	narrow, _ := egress.MockFor("a.example", 443)
	if _, other := egress.MockFor("a.example", 22); wide != "localhost:1" || narrow != "[::1]:2" || other {
		t.Errorf("got %q, %q, %v", wide, narrow, other)
	}
}

func TestWhatLooksSecret(t *testing.T) {
	for entry, want := range map[string]bool{
		"GH_TOKEN=x": true, "PGPASSWORD=x": true, "api_key=x": true, "AWS_SECRET_ACCESS_KEY=x": true,
		"X=sk-0123456789012345678901234": true, "DATABASE_URL=postgres://me:pw@db/x": true,
		"GH_TOKEN=": false, "MAX_TOKENS=9": false, "TOKEN_FILE=/run/x": false, "GPG_KEY=A035C8C1": false,
		"ALLOW_EMPTY_PASSWORD=yes": false, "URL=https://a.example:8/@me": false, "PWD=/": false,
	} {
		if name, value, _ := strings.Cut(entry, "="); looksSecret(name, value) != want {
			t.Errorf("%s: want %v", entry, want)
		}
	}
}

func TestNoProcessKeepsAValuePassedForACredential(t *testing.T) {
	const credential = "\n[[profiles.p.credentials]]\nenv = 'KEY'\nfile = '/k'\nhosts = ['a.example']"
	for _, mode := range []string{"allowlist", "blocked"} {
		request := ordinaryRequest()
		request.Spec.Process.Env = []string{"KEY=passed", "SSL_CERT_FILE=/mine", "KEY=passed"}
		plan, err := parse(t, "profiles.p.network.mode = '"+mode+"'"+credential).profiles["p"].Plan(request, testNode)
		if err != nil {
			t.Fatal(err)
		}
		terms, _, _ := plan.Update(nil, testNode)
		exec, _, err := terms.Exec(
			&specs.Process{Env: append(request.Spec.Process.Env, "PIP_CERT=/own")},
			nil,
			testNode,
		)
		if got := fmt.Sprint(
			plan.Spec.Process.Env,
			exec.Env,
		); err != nil || strings.Contains(got, "passed") ||
			!strings.Contains(got, "PIP_CERT=/own") ||
			environ.Get(exec.Env, "SSL_CERT_FILE") != environ.Get(plan.Spec.Process.Env, "SSL_CERT_FILE") {
			t.Errorf("%s: %s, %v", mode, got, err)
		}
	}
}

func TestAMissingJudgeIsAskedOfTheRulesOwnProfile(t *testing.T) {
	_, err := ParseConfig(
		"f",
		[]byte("profiles.default.network.rules = [{ hosts = ['a.example'], purpose = 'x' }]"),
		testNode,
	)
	if err == nil || !strings.Contains(err.Error(), "add [profiles.default.network.judge]") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesInEgressAreNamed(t *testing.T) {
	const rule, credential = "[[profiles.a.network.rules]]\nhosts = ['a.example']\n",
		"[[profiles.a.credentials]]\nenv = 'K'\nfile = '/k'\nhosts = ['a.example']\n"
	for text, want := range map[string]string{
		"profiles.a.network.allow = ['a.*.example']":           "a wildcard is written *.example.com",
		"profiles.a.network.allow = ['.example.com']":          "a wildcard is written *.example.com",
		"profiles.a.network.allow = ['a.example:53/udp']":      "with no protocol",
		"profiles.a.network.allow = ['10.0.0']":                "not an address in the usual form",
		"profiles.a.network.private = ['10.0.0.1']":            "takes host names",
		"profiles.a.network.mocks.a.example = 'localhost:1'":   "write the name in quotes",
		"profiles.a.network.mocks = { a = 'localhost' }":       "one host with its port",
		"profiles.a.network.mocks = { a = '168.63.129.16:1' }": "no rule can allow",
		"profiles.a.network.proxy = 'http://me:hunter2@p:1'":   "proxy_login",
		"profiles.a.network.judge.url = 'localhost'":           "needs a model and a url",
		"[profiles.a.credentials]\nenv = 'K'":                  "each under [[profiles.a.credentials]]",
		rule + "purpose = 'x'":                                 ":1: profiles.a.network.rules: a purpose needs a model",
		rule + "methods = []":                                  "the list is empty",
		rule + rule + "paths = ['/a/**/b']":                    ":5: profiles.a.network.rules.paths",
		credential + credential:                                ":5: profiles.a.credentials: another credential",
		credential + "haeder = 'x'":                            `nearest valid key is "header"`,
		strings.Replace(credential, "'K'", "'K=hunter2'", 1):   "not the name of a variable",
	} {
		if _, err := ParseConfig(
			"f",
			[]byte(text),
			testNode,
		); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func FuzzDestinations(f *testing.F) {
	for _, seed := range []string{"*.Example.org:443", "[2001:db8::/32]:22", "10.0.0.0/8", "bücher.example.", "::1"} {
		f.Add(seed)
	}
	seeded.Fuzz(f, func(t *testing.T, text string) {
		if host, err := ParseHost(text); err == nil {
			if _, err := netip.ParseAddr(
				string(host),
			); err == nil ||
				strings.Trim(string(host), labelCharacters+".") != "" {
				t.Errorf("%q is the host %q", text, host)
			}
		}
		parsed, _ := ParseDestinations(text)
		for _, d := range parsed {
			if again, err := ParseDestinations(
				d.String(),
			); err != nil || len(again) != 1 || again[0] != d ||
				!d.Covers(d) {
				t.Errorf("%q is %v, which is %v, %v", text, d, again, err)
			}
		}
	})
}

func FuzzPaths(f *testing.F) {
	for _, seed := range []string{"/v1/a", "/v1/%2e%2e/a", "/v1%2Fa"} {
		f.Add(seed)
	}
	seeded.Fuzz(f, func(t *testing.T, escaped string) {
		decoded, _ := url.PathUnescape(escaped)
		if (RequestRule{Paths: []string{"/v1/**"}}).allowsPath(escaped) &&
			!paths.IsAtOrBelow(path.Clean(decoded), "/v1") {
			t.Errorf("%q passes", escaped)
		}
	})
}
