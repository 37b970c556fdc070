package cases

import (
	"strings"
	"testing"
)

func TestAConnectionMeetsRangesDenialsPeersAndUnlisted(t *testing.T) {
	const (
		ranged   = "network = { allow = ['*.example:8000-8099'], deny = ['bad.example'] }"
		recorded = "network = { unlisted = 'record', deny = ['bad.example'] }"
		peers    = "network = { allow = ['@network'], deny = ['db:22'] }"
		offered  = ranged + "\ncredentials = [{ env = 'K', file = '/s/{namespace}/{key}', hosts = ['a.example'] }]"
	)
	for _, c := range []struct {
		profile, peer string
		want          Verdict
		reason        string
	}{
		{ranged, "a.example:8099", Allow, ""},
		{ranged, "a.example:8100", Deny, `["*.example:8000-8099", "a.example:8100"]`},
		{ranged, "bad.example:8000", Deny, "network.deny has"},
		{offered, "a.example:8000", Allow, ""},
		{recorded, "a.example:1", Allow, ""},
		{recorded, "bad.example:1", Deny, "network.deny has"},
		{recorded, "169.254.169.254:80", Deny, "metadata"},
		{recorded, "169.254.1.1:80", Deny, ""},
		{"network.unlisted = 'ask'", "a.example:1", Deny, "waits for the operator"},
		{peers, "db:5432", Allow, ""},
		{peers, "db:22", Deny, "network.deny has"},
		{peers, "a.example:1", Deny, `["@network", "a.example:1"]`},
		{peers, "172.18.0.2:1", Unknown, "only Docker knows"},
	} {
		got := try(c.profile, "allow.connect = ['"+c.peer+"']")[0]
		if got.Got != c.want || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
