package api

import (
	"errors"
	"hardened/sandbox/internal/access"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// deadlines is a response that notes them.
type deadlines struct {
	*httptest.ResponseRecorder
	read time.Time
}

func (d *deadlines) SetReadDeadline(at time.Time) error {
	d.read = at
	return nil
}

func TestAStreamThatFailsSaysWhyAndWaitsNoLongerForItsBody(t *testing.T) {
	call, _ := access.NewQuotas(nil, access.Quota{}).Admit(access.Root)
	defer call.Close()
	response := &deadlines{ResponseRecorder: httptest.NewRecorder()}
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPut, "/", nil)
	request.ContentLength = -1
	x := &exchange{w: response, r: request, call: call, isKnown: true}
	x.fail(streaming(func(*exchange) error { return errors.New("the real cause") })(x))
	if response.Code != http.StatusInternalServerError || !strings.Contains(response.Body.String(), "the real cause") {
		t.Errorf("got %d, %s", response.Code, response.Body)
	}
	if response.read.IsZero() {
		t.Error("the rest of the body has no deadline")
	}
}
