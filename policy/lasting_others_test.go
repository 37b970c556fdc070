package policy

import (
	"slices"
	"testing"
)

func TestADenialOfOthersKeepsOnlyWhatTheRequestAllows(t *testing.T) {
	config := parse(t, `
[profiles.workspace.network]
allow = ["*.example.org", "192.0.2.0/24:22"]
may_request = ["extra.example.net"]
deny = ["admin.example.org"]
unlisted = "record"
mocks = { "kept.example.com:443" = "127.0.0.1:1", "dropped.example.com:443" = "127.0.0.1:2" }
`)
	for _, allow := range [][]string{nil, {"a.example.org", "extra.example.net", "kept.example.com:443"}} {
		p, err := config.LastingProfile("workspace", LastingRequest{Allow: allow, Deny: []string{Others}})
		if err != nil {
			t.Fatal(err)
		}
		if got := shortForms(p.Network.withMocks()); !slices.Equal(got, allow) {
			t.Errorf("it allows %q, want %q", got, allow)
		}
		if n := p.Network; n.Unlisted != UnlistedDeny || len(n.Deny) != 1 || len(n.Mocks) != min(len(allow), 1) {
			t.Errorf("for %q the network is %+v", allow, n)
		}
	}
	for _, host := range []string{"other.example.net", "admin.example.org"} {
		request := LastingRequest{Allow: []string{host}, Deny: []string{Others}}
		if _, err := config.LastingProfile("workspace", request); err == nil {
			t.Errorf("%s was allowed", host)
		}
	}
	p, err := config.LastingProfile("workspace", LastingRequest{})
	if err != nil || len(p.Network.Allow) != 3 || len(p.Network.Mocks) != 2 || p.Network.Unlisted != UnlistedRecord {
		t.Errorf("a later sandbox has %+v, %v", p, err)
	}
}
