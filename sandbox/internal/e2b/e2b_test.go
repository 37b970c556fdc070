package e2b

import (
	"context"
	"errors"
	"fmt"
	"hardened/policy"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// fakeBackend has only what the routes for a sandbox's life read.
type fakeBackend struct {
	lasting.Backend
	sandboxes []lasting.Sandbox
	templates []lasting.Template
}

func (b *fakeBackend) List(context.Context) ([]lasting.Sandbox, error) { return b.sandboxes, nil }

func (b *fakeBackend) Templates(context.Context) ([]lasting.Template, error) { return b.templates, nil }

func (b *fakeBackend) Get(context.Context, string) (lasting.Sandbox, error) {
	return lasting.Sandbox{}, errkind.NotFound
}

func (b *fakeBackend) Create(_ context.Context, spec lasting.Spec) (lasting.Sandbox, error) {
	made := lasting.Sandbox{ID: fmt.Sprint(len(b.sandboxes)), Metadata: spec.Metadata, State: lasting.Running}
	b.sandboxes = append(b.sandboxes, made)
	return made, nil
}

func exchangeFor(backend lasting.Backend, target, body string) *exchange {
	r := httptest.NewRequest(http.MethodPost, target, strings.NewReader(body))
	return &exchange{w: httptest.NewRecorder(), r: r, backend: backend, call: &access.Request{}}
}

func checkError(t *testing.T, err error, kind errkind.Kind, part string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %.200v, want a %d with %q", err, int(kind), part)
	}
}

type forbiddenBody struct{ *testing.T }

func (b forbiddenBody) Read([]byte) (int, error) {
	b.Error("the body was read")
	return 0, io.EOF
}

func TestNoBodyIsReadWithoutATokenOrFromAPage(t *testing.T) {
	tokens, err := access.ReadTokens(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	quotas := access.NewQuotas(nil, access.Quota{Requests: 1})
	quotas.Tokens = tokens
	quotas.Lasting = func(lasting.Owner) lasting.Backend { return &fakeBackend{} }
	wrapped := Wrap(http.NotFoundHandler(), quotas, "localhost")
	for _, c := range []struct {
		target, header, value string
		status                int
	}{
		{"/v2/sandboxes", apiKeyHeader, "wrong", http.StatusUnauthorized},
		{"/files?path=a", portHeader, envdPort, http.StatusBadGateway},
		{processService + "SendInput", portHeader, envdPort, http.StatusServiceUnavailable},
		{"/files?path=a&signature=wrong", "Accept", "*/*", http.StatusUnauthorized},
		{"/files?path=a&signature=wrong&username=a:b", "Accept", "*/*", http.StatusBadRequest},
		{"/files?path=a&signature=wrong", "Origin", "null", http.StatusForbidden},
		{"/v1/runs", "Authorization", "Bearer for the next handler", http.StatusNotFound},
	} {
		r, w := httptest.NewRequest(http.MethodPost, c.target, forbiddenBody{t}), httptest.NewRecorder()
		r.Header.Set("Content-Type", "application/json")
		r.Header.Set(c.header, c.value)
		wrapped.ServeHTTP(w, r)
		if w.Code != c.status {
			t.Errorf("%+v: got %d, %s", c, w.Code, w.Body)
		}
	}
}

func TestABodyIsBounded(t *testing.T) {
	if err := exchangeFor(nil, "/", strings.Repeat(" ", maxBodySize-2)+"{}").decode(&struct{}{}); err != nil {
		t.Error(err)
	}
	err := exchangeFor(nil, "/", strings.Repeat(" ", maxBodySize-1)+"{}").decode(&struct{}{})
	checkError(t, err, errkind.TooLarge, "1 MiB")
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	d := &door{}
	for _, c := range []struct {
		handle             handler
		query, body, cause string
	}{
		{d.create, "", `{"timeout": 0}`, "at least 1 s"},
		{d.create, "", `{"timeout": 2147483648}`, "timeout"},
		{d.create, "", `{"timeout": "5"}`, "timeout"},
		{d.create, "", `{"network": {"blockOut": []}}`, "blockOut"},
		{d.create, "", `{"network": {"rules": {"a": [{"deny": true}]}}}`, "deny"},
		{d.create, "", `{} {}`, "goes on"},
		{d.create, "", `[]`, "array"},
		{d.connect, "", `{"timeout": -1}`, "at least 0 s"},
		{setTimeout, "", `{}`, "needs a timeout"},
		{setTimeout, "", `{"timeout": -1}`, "at least 0 s"},
		{refresh, "", `{"duration": -1}`, "at least 0 s"},
		{listMetrics, "start=soon", "", "start is a number"},
		{list, "limit=0", "", "from 1 to 100"},
		{list, "limit=101", "", "from 1 to 100"},
		{list, "state=ended", "", "running or paused"},
		{list, "order=up", "", "asc or desc"},
		{list, "nextToken=abc", "", "nextToken"},
		{list, "startedAfter=yesterday", "", "startedAfter"},
		{list, "metadata=a%3D%2525zz", "", "metadata"},
	} {
		checkError(t, c.handle(exchangeFor(&fakeBackend{}, "/?"+c.query, c.body)), errkind.Invalid, c.cause)
	}
}

func TestAPageHasAHundredSandboxesOfOneMoment(t *testing.T) {
	backend, now := &fakeBackend{}, time.Now()
	for i := range maxPage + 1 {
		one := lasting.Sandbox{ID: fmt.Sprint(i), State: lasting.Running, Created: now}
		backend.sandboxes = append(backend.sandboxes, one)
	}
	token := ""
	for _, want := range []int{maxPage, 1} {
		x := exchangeFor(backend, "/?limit=100&nextToken="+token, "")
		err := list(x)
		got := strings.Count(x.w.(*httptest.ResponseRecorder).Body.String(), "sandboxID")
		token = x.w.Header().Get("X-Next-Token")
		if err != nil || got != want || (token == "") != (want == 1) {
			t.Errorf("got %d sandboxes, want %d; the token is %q, and the error %v", got, want, token, err)
		}
	}
}

func TestTheTemplateForCodeIsTheOperatorsIfThereIsOne(t *testing.T) {
	for _, defined := range []string{lasting.DefaultTemplate, codeTemplate} {
		x := exchangeFor(&fakeBackend{templates: []lasting.Template{{Name: defined}}}, "/", "")
		if got, err := x.resolveTemplate(codeTemplate); got != defined || err != nil {
			t.Errorf("got %q, %v, want %q", got, err, defined)
		}
	}
}

func TestANetworkBecomesDestinationsAndKeys(t *testing.T) {
	var n network
	err := exchangeFor(nil, "/", `{"allowOut": ["a.example", "0.0.0.0/0"], "denyOut": ["::/0", "192.0.2.1"],
		"rules": {"a.example": [
			{"transform": {"headers": {"Key": "old"}}}, {}, {"transform": {"headers": {"KEY": "new"}}}
		]}
	}`).decode(&n)
	allow, deny := n.destinations(true)
	if err != nil || !slices.Equal(allow, n.Allow[:1]) || !slices.Equal(deny, []string{"192.0.2.1", policy.Others}) {
		t.Errorf("it allows %q and denies %q: %v", allow, deny, err)
	}
	want := []lasting.Key{{Header: "key", Value: "new", Hosts: []string{"a.example"}}}
	if got := n.keys(); !reflect.DeepEqual(got, want) {
		t.Errorf("the keys are %+v", got)
	}
}

func TestAnIdempotencyKeyIsBoundedAndFreedByAnEnd(t *testing.T) {
	d, backend := &door{}, &fakeBackend{}
	create := func(size int) (lasting.Sandbox, error) {
		x := exchangeFor(backend, "/", "")
		x.r.Header.Set("Idempotency-Key", strings.Repeat("a", size))
		return d.createOnce(x, lasting.Spec{})
	}
	for i, want := range []string{"0", "0", "1"} {
		if i == 2 {
			backend.sandboxes[0].State = lasting.Ended
		}
		if got, err := create(maxIdempotencyKeySize); got.ID != want || err != nil {
			t.Errorf("create %d gives %q, %v", i, got.ID, err)
		}
	}
	_, err := create(maxIdempotencyKeySize + 1)
	checkError(t, err, errkind.Invalid, "255")
}
