package policy

import (
	"errors"
	"fmt"
	"hardened/internal/codes"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

const lastingConfig = `
[profiles.workspace.network]
allow = ["api.example.com", "*.example.org:443", "theirs.example.com"]
may_request = ["*.example.net"]
deny = ["bad.example.net"]
[[profiles.workspace.credentials]]
env = "THEIRS"
file = "/etc/secrets/theirs"
hosts = ["theirs.example.com", "theirs.example.org:443"]
[[exceptions.workspace.sandbox]]
network.allow = ["excepted.example.com"]
`

func lastingProfile(t *testing.T, request LastingRequest) *Profile {
	t.Helper()
	p, err := parse(t, lastingConfig).LastingProfile("workspace", request)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestALastingSandboxHasItsOwnHostsAndKeys(t *testing.T) {
	config := parse(t, lastingConfig)
	p, err := config.LastingProfile("workspace", LastingRequest{
		Allowance: Allowance{Memory: 64 << 20}, Allow: []string{"a.example.net"}, Deny: []string{"api.example.com:80"},
		Keys: []LastingKey{
			{Env: "MINE", File: "/run/k/0", Hosts: []string{"a.example.net", "a.example.org"}},
			{Header: "X-One", File: "/run/k/1", Hosts: []string{"a.example.net"}},
			{Header: "X-Two", File: "/run/k/2", Hosts: []string{"a.example.net"}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	plan, pl := &Plan{Spec: ordinaryRequest().Spec}, &planner{profile: p}
	if err := errors.Join(pl.planEgress(plan, new(Request)), pl.planVariables(plan, nil)); err != nil {
		t.Fatal(err)
	}
	for d, want := range map[Destination]bool{
		named("a.example.net", 443): true, named("b.example.net", 443): false, named("excepted.example.com", 80): true,
		named("api.example.com", 443): true, named("api.example.com", 80): false,
	} {
		if plan.Egress.Allows(d) != want {
			t.Errorf("%s: want %v", d, want)
		}
	}
	if got := fmt.Sprint(p.Credentials[1].Hosts); got != "[a.example.net:80 a.example.net:443 a.example.org:443]" {
		t.Errorf("the key's hosts are %s", got)
	}
	if len(pl.variables) != 2 || len(plan.Egress.Credentials) != 4 || plan.Egress.Route == nil {
		t.Errorf("got %+v and %+v", pl.variables, plan.Egress)
	}
	next, _ := config.LastingProfile("workspace", LastingRequest{})
	if p.Limits.Memory != 64<<20 || next.Limits.Memory == 64<<20 || len(next.Credentials) != 1 ||
		len(next.Network.Deny) != 1 || anyCovers(next.Network.Allow, named("a.example.net", 443)) {
		t.Errorf("the first has %+v, and the next %+v", p, next)
	}
}

func TestALastingSandboxGetsAUserNamespaceAndItsOwnProgram(t *testing.T) {
	config := parse(t, `profiles.few.programs = ["/bin/sh"]`)
	for name, want := range map[string]string{
		"agent": "private []", "agent-gvisor": " []", "few": "private [/bin/sh /inside]",
	} {
		p, err := config.LastingProfile(name, LastingRequest{OwnProgram: "/inside"})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(p.UserNamespace, " ", p.Programs); got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestALastingRequestCannotLoosen(t *testing.T) {
	config := parse(t, lastingConfig)
	key := func(env, header string, hosts ...string) LastingKey {
		return LastingKey{Env: env, Header: header, File: "/run/k/0", Hosts: hosts}
	}
	keys := func(keys ...LastingKey) LastingRequest { return LastingRequest{Keys: keys} }
	inFile := func(file string) LastingRequest { return keys(LastingKey{File: file}) }
	const api = "api.example.com"
	var many []LastingKey
	for i := range maxCredentials + 1 {
		many = append(many, key(fmt.Sprint("K", i), "", api))
	}
	hosts := slices.Repeat([]string{api}, MaxDestinations+1)
	most := LastingRequest{Keys: many[1:], Allow: hosts[1:]}
	most.Deny = slices.Repeat([]string{"a.example"}, MaxDestinations)
	if _, err := config.LastingProfile("workspace", most); err != nil {
		t.Errorf("at the limits: %v", err)
	}
	cases := map[string]LastingRequest{
		"may_request does not cover it":           {Allow: []string{"other.example"}},
		"the profile denies it":                   {Allow: []string{"bad.example.net"}},
		"no rule can allow a metadata":            {Allow: []string{"169.254.169.254"}},
		`chose the network mode "blocked"`:        {Allow: []string{api}, Network: NetworkBlocked},
		"allow: it has more than 256":             {Allow: hosts},
		"deny: it has more than 256":              {Deny: hosts},
		"write the host and not a URL":            {Deny: []string{"https://a.example"}},
		"can only tighten":                        {Allowance: Allowance{Memory: 5 << 30}},
		"the least memory":                        {Allowance: Allowance{Memory: 1}},
		"more than 32":                            keys(many...),
		"it needs 1 to 256 hosts":                 keys(key("K", "")),
		"is an address":                           keys(key("K", "", "192.0.2.1")),
		`allow = ["other.example"]`:               keys(key("K", "", "other.example")),
		"add it to the hosts to allow":            keys(key("K", "", "a.example.net")),
		"among the hosts to deny; leave that out": {Keys: many[:1], Deny: []string{api}},
		"another credential has that variable":    keys(key("THEIRS", "", api)),
		`"K": the profile has a credential`:       keys(key("K", "X-Other", "theirs.example.com")),
		`"X-Org": the profile has a credential`:   keys(key("", "X-Org", "*.example.org")),
		"another key has the header x-a":          keys(key("", "X-A", api), key("K", "x-a", api)),
		`"SSL_CERT_FILE": the sandbox sets`:       keys(key("SSL_CERT_FILE", "", api)),
		`"PATH": the sandbox sets`:                keys(key("PATH", "", api)),
		"is not the name of a variable":           keys(key("A=B", "", api)),
		`"Host" is not the name of a header`:      keys(key("", "Host", api)),
		"a plain, absolute path":                  inFile("/run/{key}"),
		"another use for its file":                inFile("/etc/secrets/theirs"),
	}
	for _, header := range []string{
		"x-forwarded-host", "x_http_method_override", "x-original-url", "content-length", "te", "accept-encoding",
		"content-encoding",
	} {
		cases["relies on the header "+header] = keys(key("", header, api))
	}
	for want, request := range cases {
		_, err := config.LastingProfile("workspace", request)
		if _, isRefusal := errors.AsType[*Refusal](err); !isRefusal || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "annotation") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTheFixOfAHostThatMayNotBeRequestedWorks(t *testing.T) {
	request := LastingRequest{Allow: []string{"one.example", "two.example:22"}}
	_, err := parse(t, lastingConfig).LastingProfile("workspace", request)
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok {
		t.Fatal(err)
	}
	fixed := loadText(t, lastingConfig, DropIn([]*Fix{refusal.Fix}))
	if _, err := fixed.LastingProfile("workspace", request); err != nil {
		t.Error(err)
	}
}

func TestFixesFitALastingSandbox(t *testing.T) {
	p := lastingProfile(t, LastingRequest{Deny: []string{"api.example.com"}})
	for want, attempt := range map[string]Attempt{
		`sandbox]] with network.allow = ["new.example"]`: {Code: codes.Lookup, Subject: "new.example"},
		`network.allow = ["192.0.2.1:22"]`:               {Code: codes.Address, Subject: "192.0.2.1", Port: 22},
		"among the hosts to deny":                        {Code: codes.Lookup, Subject: "api.example.com"},
		"network.deny has bad.example.net":               {Code: codes.Lookup, Subject: "bad.example.net"},
		"only TCP and DNS leave":                         {Code: codes.UDPByName, Subject: "a.example", Port: 123},
		"only TCP and DNS":                               {Code: codes.Address, Subject: "192.0.2.1", IsUDP: true},
		"service's own address":                          {Code: codes.Address, Subject: "192.0.2.1", IsService: true},
		"the profile permits it":                         {Code: codes.Setuid},
	} {
		if got := p.FixFor(attempt).String(); !strings.Contains(got, want) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
	narrow := lastingProfile(t, LastingRequest{Deny: []string{Others}})
	if got := narrow.NameHint("api.example.com", 0); !strings.Contains(got, "denies every host that it does not list") {
		t.Errorf("with %s it is %q", Others, got)
	}
	launcher := profileFor(t, parse(t, lastingConfig), Caller{Kind: SandboxCaller}, "workspace")
	if got := launcher.ConnectionHint(netip.MustParseAddrPort("192.0.2.1:22")); got != noRoute {
		t.Errorf("a launcher's sandbox gets %q", got)
	}
}
