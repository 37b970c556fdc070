package mcptools

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// The SDK reads the first value of a body and ignores the rest, and a panic in its goroutine would end the service.
func TestACallWithTextAfterItGetsAnError(t *testing.T) {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"describe_service"}}`
	for _, rest := range []string{"}", call} {
		message, err := Decode([]byte(call + rest))
		if err != nil {
			t.Fatal(err)
		}
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mcp", nil)
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json, text/event-stream")
		response := httptest.NewRecorder()
		message.Serve(response, request, nil)
		if answer := response.Body.String(); !strings.Contains(answer, "must be one JSON object") {
			t.Errorf("with %q after the call, the answer is %q", rest, answer)
		}
	}
}
