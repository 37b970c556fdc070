package policy

import "testing"

func TestADenialOfOthersLeavesEachHostItsOwnMock(t *testing.T) {
	config := parse(t, `
[profiles.workspace.network.mocks]
"*.a.example.com:443" = "127.0.0.1:1"
"*.example.com:443" = "127.0.0.1:2"
"*.z.example.com:443" = "127.0.0.1:3"
`)
	allow := []string{"x.a.example.com:443", "x.example.com:443", "x.z.example.com:443"}
	p, err := config.LastingProfile("workspace", LastingRequest{Allow: allow, Deny: []string{Others}})
	if err != nil {
		t.Fatal(err)
	}
	for host, want := range map[Host]string{
		"x.a.example.com": "127.0.0.1:1", "x.example.com": "127.0.0.1:2", "x.z.example.com": "127.0.0.1:3",
		"y.example.com": "",
	} {
		if got, _ := (Egress{Network: p.Network}).MockFor(host, 443); got != want {
			t.Errorf("%s has the mock %q, want %q", host, got, want)
		}
	}
}
