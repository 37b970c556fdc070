// Package modeltest is a fake of a model's endpoint, on loopback, that follows a script.
package modeltest

import (
	"encoding/json"
	"hardened/internal/llm"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Key is the only one that the fake accepts.
const Key = "fake-model-key"

// Request is what the fake was asked.
type Request struct {
	Model    string
	Messages []llm.Message
	Format   struct {
		Type       string
		JSONSchema struct {
			Name   string
			Strict bool
			Schema json.RawMessage
		} `json:"json_schema"`
	} `json:"response_format"`
}

// Server is a running fake.
type Server struct {
	// Endpoint has its URL, a model's name and Key.
	Endpoint llm.Endpoint
	// TakesNoSchema makes it reject a JSON Schema, and demand the word JSON in a prompt that asks for plain JSON.
	TakesNoSchema bool

	t        testing.TB
	script   []Reply
	mutex    sync.Mutex
	requests []Request
}

// New starts a fake that lasts as long as the test. It gives the replies in order, and then repeats the last.
// With none, any request fails the test.
func New(t testing.TB, script ...Reply) *Server {
	s := &Server{t: t, script: script}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", s.serve)
	server := httptest.NewServer(routes)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.Endpoint = llm.Endpoint{URL: server.URL + "/v1", Model: "fake", Key: Key}
	return s
}

// Client returns a client of the fake.
func (s *Server) Client() *llm.Client {
	s.t.Helper()
	client, err := llm.New(s.Endpoint)
	if err != nil {
		s.t.Fatal(err)
	}
	return client
}

// Requests returns those that have come so far.
func (s *Server) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	var request Request
	switch {
	case err != nil || json.Unmarshal(body, &request) != nil || request.Model == "" || len(request.Messages) == 0:
		Failure(http.StatusBadRequest, "invalid_request_error", "A model and messages are required.")(w, r)
	case r.Header.Get("Authorization") != "Bearer "+Key:
		Failure(http.StatusUnauthorized, "invalid_api_key", "Incorrect key: "+r.Header.Get("Authorization"))(w, r)
	case s.TakesNoSchema && request.Format.Type == "json_schema":
		Failure(http.StatusBadRequest, "invalid_request_error", "This response_format type is unavailable.")(w, r)
	case s.TakesNoSchema && request.Format.Type != "" && !strings.Contains(request.Messages[0].Content, "JSON"):
		Failure(http.StatusBadRequest, "invalid_request_error", "The prompt must have the word JSON.")(w, r)
	case len(s.script) == 0:
		s.t.Errorf("the model was asked, and should not have been: %+v", request.Messages)
		Failure(http.StatusBadRequest, "invalid_request_error", "No request was expected.")(w, r)
	default:
		s.next(request)(w, r)
	}
}

func (s *Server) next(request Request) Reply {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.requests = append(s.requests, request)
	return s.script[min(len(s.requests), len(s.script))-1]
}
