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

func approve(server *modeltest.Server, isPlain bool) error {
	checker := Checker{
		Judge: policy.Judge{
			URL: server.Endpoint.URL, Model: "m", KeyFile: "/k", Timeout: time.Minute, PlainJSON: isPlain,
		},
		Transport: http.DefaultTransport,
		Key:       func(string) (string, error) { return modeltest.Key, nil },
	}
	return checker.Approve(httptest.NewRequest(http.MethodGet, "/", nil), "weather")
}

func TestAnEndpointThatTakesNoSchemaCanApprove(t *testing.T) {
	for format, isPlain := range map[string]bool{"": false, "json_object": true} {
		server := modeltest.New(t, modeltest.Text("```json\n{\"allow\": true}\n```"), modeltest.Text("Yes."))
		server.TakesNoSchema = true
		if err := approve(server, isPlain); err != nil || server.Requests()[0].Format.Type != format {
			t.Errorf("got %v, for %+v", err, server.Requests())
		}
		err := approve(server, isPlain)
		if err == nil || strings.Contains(err.Error(), "plain_json = true") == isPlain {
			t.Errorf("plain is %t, and an answer in words gives %v", isPlain, err)
		}
	}
}

func TestAFailureRefusesAfterOneAttemptAndQuotesNothing(t *testing.T) {
	const yes = `{"allow": true}`
	for want, reply := range map[string]modeltest.Reply{
		"status 503":           modeltest.Overloaded(),
		"status 400":           modeltest.Failure(400, "bad", "quoted"),
		"could not be reached": modeltest.Text(strings.Repeat(" ", maxAnswerSize) + yes),
		"malformed":            modeltest.Refusal("quoted"),
	} {
		server := modeltest.New(t, reply, modeltest.Text(yes))
		err := approve(server, false)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "quoted") {
			t.Errorf("got %v, want %q", err, want)
		}
		if attempts := len(server.Requests()); attempts != 1 {
			t.Errorf("%s: %d attempts", want, attempts)
		}
	}
}
