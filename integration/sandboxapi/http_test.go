package sandboxapi

import (
	"bytes"
	"encoding/json"
	"hardened/integration/internal/check"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
)

const streamType = "application/x-ndjson"

var (
	description *openapi3.T
	router      routers.Router
)

// loadDescription takes the one that the service serves.
func loadDescription() error {
	location, err := url.Parse(service.URL + "/v1/openapi.yaml")
	if err == nil {
		description, err = openapi3.NewLoader().LoadFromURI(location)
	}
	if err == nil {
		router, err = legacy.NewRouter(description)
	}
	return err
}

type answer struct {
	status int
	header http.Header
	body   string
	// operation is the description's name for the route, if it has one.
	operation string
}

// newRequest takes a route such as "GET /v1/runs", and then the names and values of headers.
func newRequest(t *testing.T, holder, route string, body io.Reader, headers ...string) *http.Request {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := check.Must(http.NewRequestWithContext(t.Context(), method, service.URL+path, body))(t)
	request.Header.Set("Content-Type", "application/json")
	if holder != "" {
		request.Header.Set("Authorization", "Bearer "+service.Tokens[holder])
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return request
}

func call(t *testing.T, holder, route, body string, headers ...string) answer {
	t.Helper()
	return send(t, newRequest(t, holder, route, strings.NewReader(body), headers...))
}

// send holds every answer to the description.
func send(t *testing.T, request *http.Request) answer {
	t.Helper()
	response, err := http.DefaultClient.Do(request)
	check.NoError(t, err)
	defer response.Body.Close()
	body := check.Must(io.ReadAll(response.Body))(t)
	a := answer{status: response.StatusCode, header: response.Header, body: string(body)}
	route, parameters, err := router.FindRoute(request)
	if err != nil {
		return a
	}
	a.operation = route.Operation.OperationID
	if a.header.Get("Content-Type") == streamType {
		for line := range bytes.Lines(body) {
			var event any
			check.NoError(t, json.Unmarshal(line, &event))
			check.NoError(t, description.Components.Schemas["Event"].Value.VisitJSON(event))
		}
		return a
	}
	check.NoError(t, openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: route},
		Status:                 a.status, Header: a.header, Body: io.NopCloser(bytes.NewReader(body)),
	}))
	return a
}

// expect looks for each part in the body.
func (a answer) expect(t *testing.T, status int, parts ...string) answer {
	t.Helper()
	if a.status != status {
		t.Errorf("want the status %d, got %d: %.500s", status, a.status, a.body)
	}
	check.Contains(t, a.body, parts...)
	return a
}

func (a answer) lacks(t *testing.T, part string) {
	t.Helper()
	if strings.Contains(a.body, part) {
		t.Errorf("%q is in %.500s", part, a.body)
	}
}
