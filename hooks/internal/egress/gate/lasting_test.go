package gate

import (
	"hardened/hooks/internal/egress/gateapi"
	"hardened/policy"
	"testing"
)

func TestACallersKeyForAShortNameDoesNotShadowTheOperators(t *testing.T) {
	keyFor := func(name policy.Pattern, isCallers bool) policy.Credential {
		return policy.Credential{Hosts: []policy.Destination{{Name: name, Port: 443}}, IsCallers: isCallers}
	}
	g := newGate(gateapi.Config{
		Egress: policy.Egress{Credentials: []policy.Credential{
			keyFor("api.corp.internal", false), keyFor("api", true), keyFor("own", true),
		}},
		Names: gateapi.NameService{Search: []policy.Host{"corp.internal"}},
	}, fakeMonitor{}, nil)
	for host, isCallers := range map[policy.Host]bool{"api": false, "own": true} {
		got := (&flow{gate: g, port: 443, hosts: []policy.Host{host}}).credentials()
		if len(got) != 1 || got[0].IsCallers != isCallers {
			t.Errorf("%s gets %+v", host, got)
		}
	}
}
