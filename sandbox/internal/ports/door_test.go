package ports

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

func TestAURLAskedForOnTheSocketHasATCPAddress(t *testing.T) {
	for _, c := range []struct {
		domain          Domain
		addresses, host string
		hasTLS          bool
		want            string
	}{
		{"localhost", "127.0.0.1:8080", "localhost", false, "http://80-id.localhost:8080"},
		{"a.localhost", "192.0.2.1:1 [::]:8443", "127.0.0.1", true, "https://80-id.a.localhost:8443"},
		{"ports.test", "127.0.0.1:1 192.0.2.1:2", "localhost", false, "http://80-id.ports.test:2"},
		{"ports.test", "127.0.0.1:1", "localhost", false, "http://80-id.ports.test:1"},
		{"ports.test", "", "proxy.test:81", false, "http://80-id.ports.test:81"},
		{"localhost", "", "localhost", false, "no TCP address"},
		{"localhost", "192.0.2.1:1", "localhost", false, "does not lead to the service"},
	} {
		door := Door{Domain: c.domain, HasTLS: c.hasTLS}
		for address := range strings.FieldsSeq(c.addresses) {
			door.Addresses = append(door.Addresses, netip.MustParseAddrPort(address))
		}
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.UnixAddr{})
		got, err := door.URL(httptest.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.host, nil), "id", 80)
		if got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v gives %q: %v", c, got, err)
		}
	}
}
