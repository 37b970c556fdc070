package modelcheck

import (
	"hardened/internal/testutil/modeltest"
	"hardened/policy"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestAnEndpointThatTakesNoSchemaCanApprove(t *testing.T) {
	for format, isPlain := range map[string]bool{"": false, "json_object": true} {
		server := modeltest.New(t, modeltest.Text(`{"allow": true}`), modeltest.Text("Yes."))
		server.TakesNoSchema = true
		j := Judge{
			Judge:     policy.Judge{URL: server.Endpoint.URL, Model: "m", KeyFile: "/k", Timeout: time.Minute, PlainJSON: isPlain},
			Transport: http.DefaultTransport, Key: func(string) (string, error) { return modeltest.Key, nil },
		}
		approve := func() error { return j.Approve(httptest.NewRequest(http.MethodGet, "/", nil), "weather") }
		if err := approve(); err != nil || server.Requests()[0].Format.Type != format {
			t.Errorf("got %v, for %+v", err, server.Requests())
		}
		if err := approve(); err == nil || strings.Contains(err.Error(), "plain_json = true") == isPlain {
			t.Errorf("plain is %t, and an answer in words gives %v", isPlain, err)
		}
	}
}
