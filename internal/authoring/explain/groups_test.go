package explain

import (
	"hardened/policy"
	"reflect"
	"strings"
	"testing"
)

func TestAProfileReadsBackWithItsGroupsAndInheritedDenials(t *testing.T) {
	node := policy.Node{Size: policy.Limits{Memory: 1 << 33, MilliCPUs: 4000, Tasks: 4096}}
	read := func(text string) *policy.Config {
		config, err := policy.ParseConfig("config.toml", []byte(text), node)
		if err != nil {
			t.Fatal(err)
		}
		return config
	}
	config := read(`
		destinations = { web.allow = ["a.example:*"], bad.allow = ["b.example"], other.allow = ["c.example"] }
		profiles.default.network.deny = ["@bad"]
		profiles.a.network = { allow = ["@web", "@network"], deny = ["a.example:22"] }`)
	description, _ := Profile(config, "a")
	text := strings.Join(ProfileLines(description), "\n")
	want, _ := config.Profile("a")
	got, _ := read(text).Profile("a")
	if !reflect.DeepEqual(got.Network, want.Network) || !strings.Contains(text, `["@web", "@network"]`) ||
		strings.Contains(text, "other") {
		t.Errorf("got %+v from\n%s", got.Network, text)
	}
}
