package client

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
)

func TestItLinksNoRuntime(t *testing.T) {
	dependencies, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(string(dependencies)) {
		if name == "hardened/sandbox" || name == "hardened/runtime" || strings.Contains(name, "libcontainer") ||
			strings.Contains(name, "libseccomp") {
			t.Errorf("the client imports %s", name)
		}
	}
}

func TestAnAddressNeedsAScheme(t *testing.T) {
	for _, address := range []string{"", "localhost:8080", "/run/a.sock", "ftp://localhost", "http://"} {
		if _, err := New(address, ""); err == nil {
			t.Errorf("%q was accepted", address)
		}
	}
}

func runAgainst(t *testing.T, status int, answer string) (Result, error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	defer server.Close()
	c, err := New(server.URL, "")
	if err != nil {
		t.Fatal(err)
	}
	return c.Run(t.Context(), RunRequest{}, Progress{Stage: func(Stage) {}})
}

func TestEventsOfALaterReleaseArePassedOver(t *testing.T) {
	result, err := runAgainst(t, http.StatusOK, `{"queued": 3}`+"\n"+`{"result": {"outcome": "accepted"}}`)
	if result.Outcome != Accepted {
		t.Errorf("got %+v and the error %v", result, err)
	}
}

func TestAStreamWithNoResultIsAnError(t *testing.T) {
	if _, err := runAgainst(t, http.StatusOK, `{"stage": {"name": "scan"}}`); err == nil {
		t.Error("got no error")
	}
}

func TestAProxysErrorKeepsItsStatus(t *testing.T) {
	_, err := runAgainst(t, http.StatusBadGateway, "<html>")
	if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Status != http.StatusBadGateway {
		t.Errorf("got %v", err)
	}
}
