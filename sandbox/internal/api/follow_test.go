package api

import (
	"hardened/sandbox/internal/lasting"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestASilentStreamIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		response := httptest.NewRecorder()
		x := &exchange{w: response, r: httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)}
		x.follow(lastingEvent{}, func() (lastingEvent, error) {
			time.Sleep(31 * time.Second)
			return lastingEvent{Event: lasting.Event{Exit: &lasting.Exit{}}}, nil
		})
		if got, want := response.Body.String(), "{}\n{}\n{}\n"+`{"exit":{"code":0}}`+"\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
