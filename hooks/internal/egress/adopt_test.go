package egress

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestWhatVersion1SavedOpensWhole(t *testing.T) {
	var saved struct {
		Opening opening
		Grants  []grant
	}
	decoder := json.NewDecoder(strings.NewReader(`{"opening": {
		"Entrance": {"Port": 61000, "HasIPv6": true, "Mark": 1},
		"HostsAt": {"192.0.2.1": ["db"]}, "Copies": [{"ID": [1, 2], "Text": "t"}],
		"Names": {"Servers": ["192.0.2.53:53"], "Search": ["local"], "Dots": 5, "Hosts": {"db": ["192.0.2.1"]}},
		"Authority": {"Certificate": "AA==", "Key": "AA=="}
	}, "grants": [
		{"name": "*.example.com", "port": 443, "Until": 1},
		{"addresses": "192.0.2.0/24", "port": 5432, "Until": 0}
	]}`))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&saved)
	if err != nil || saved.Grants[1].String() != "192.0.2.0/24:5432" || saved.Opening.Endpoint.Port != 61000 {
		t.Errorf("got %+v, %v", saved, err)
	}
}
