package policy

import (
	"fmt"
	"hardened/internal/codes"
	"net/netip"
	"strings"
	"testing"
)

func TestAFixOffersNoAllowThatCouldNotWork(t *testing.T) {
	p, _ := loadText(t, `
		[profiles.default.network]
		allow = ["*.example:1-9", "only.test:443", "ruled.test", "quic.test", "raw.test:80"]
		deny = ["bad.example", "*.example:5", "only.test:443", "web.test:80-443", "10.0.0.0/8"]
		unchecked = ["raw.test"]
		mocks = { "mocked.test:7" = "127.0.0.1:7" }
		rules = [{ hosts = ["ruled.test"] }]`).ProfileFor(Caller{}, "default")
	inside := netip.MustParseAddr("10.1.1.1")
	for _, c := range []struct {
		Attempt
		want, allow string
	}{
		{Attempt{Code: codes.Lookup, Subject: "bad.example"}, "network.deny has bad.example:*", ""},
		{Attempt{Code: codes.Lookup, Subject: "only.test"}, "network.deny has only.test:443", ""},
		{Attempt{Code: codes.Lookup, Subject: "web.test"}, "network.deny has web.test:80-443", ""},
		{Attempt{Code: codes.Connection, Subject: "a.example", Port: 5}, "network.deny has *.example:5", ""},
		{Attempt{Code: codes.UDPByName, Subject: "a.example", Port: 5}, "network.deny has *.example:5", ""},
		{Attempt{Code: codes.Address, Subject: "10.1.1.1", Port: 5}, "network.deny has 10.0.0.0/8:*", ""},
		{Attempt{Code: codes.Connection, Subject: "db", Port: 5, ResolvedTo: inside}, "has 10.0.0.0/8:*", ""},
		{Attempt{Code: codes.Lookup, Subject: "bad.example", IsRefused: true}, "network.deny has", ""},
		{Attempt{Code: codes.Connection, Subject: "db", Port: 5, IsRefused: true}, "the operator denied", "db:5"},
		{Attempt{Code: codes.Lookup, Subject: "db", IsRefused: true}, "the operator denied", "db"},
		{Attempt{Code: codes.Connection, Subject: "a.example", Port: 10}, `"*.example:1-9", `, "a.example:10"},
		{Attempt{Code: codes.UDPByName, Subject: "a.example", Port: 10}, `"a.example:10"]`, "a.example:10"},
		{Attempt{Code: codes.UDPByName, Subject: "raw.test", Port: 443}, `"raw.test:443"]`, "raw.test:443"},
		{Attempt{Code: codes.UDPByName, Subject: "quic.test", Port: 443}, "a name in unchecked", ""},
		{Attempt{Code: codes.UDPByName, Subject: "ruled.test", Port: 443}, "QUIC is refused", ""},
		{Attempt{Code: codes.UDPByName, Subject: "mocked.test", Port: 7}, "takes only TCP", ""},
	} {
		fix := p.FixFor(c.Attempt)
		hasEdits := c.allow != "" && !c.IsRefused
		if !strings.Contains(fix.String(), c.want) || fix.Allow != c.allow || (len(fix.Edits) > 0) != hasEdits {
			t.Errorf("%+v: got %#v, want %s", c.Attempt, fix, c.want)
		}
	}
}

func TestARequestGetsNothingPastADenialOrARange(t *testing.T) {
	p := parse(t, `profiles.default.network = { may_request = ["*.example:80-443"], deny = ["bad.example"] }`).
		profiles["default"]
	for _, c := range [][3]string{
		{allowAnnotation, "a.example:80-443", "<nil>"},
		{allowAnnotation, "a.example:80-444", "may_request does not cover it"},
		{allowAnnotation, "a.example:*", "may_request does not cover it"},
		{allowAnnotation, "bad.example", "network.deny has bad.example:*"},
		{allowAnnotation, "@network", "cannot be used here"},
		{"hardened.network.unlisted", "record", "there is no such annotation"},
	} {
		request := ordinaryRequest()
		request.Spec.Annotations = map[string]string{c[0]: c[1]}
		if _, err := p.Plan(request, testNode); !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}
