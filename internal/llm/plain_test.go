package llm_test

import (
	"errors"
	"hardened/internal/llm"
	"hardened/internal/testutil/modeltest"
	"strings"
	"testing"
)

func TestPlainJSONIsValidatedToo(t *testing.T) {
	server := modeltest.New(t, five, modeltest.Text(`{"sum": "five"}`), modeltest.Text(`{"sum": 5, "more": 1}`))
	server.TakesNoSchema = true
	_, err := ask(t.Context(), server.Client())
	if !errors.Is(err, llm.ErrBadRequest) || !strings.Contains(err.Error(), "plain_json = true") {
		t.Errorf("with a schema: %v", err)
	}

	server.Endpoint.PlainJSON = true
	if sum, err := ask(t.Context(), server.Client()); err != nil || sum != 5 {
		t.Fatalf("got %d, %v", sum, err)
	}
	sent := server.Requests()[0]
	prompt := sent.Messages[0].Content
	if sent.Format.Type != "json_object" || len(sent.Messages) != len(question) ||
		!strings.HasPrefix(prompt, "Add.") || !strings.Contains(prompt, `"integer"`) || question[0].Content != "Add." {
		t.Errorf("sent %+v", sent)
	}
	for range 2 {
		if _, err := ask(t.Context(), server.Client()); !errors.Is(err, llm.ErrMalformed) {
			t.Errorf("an answer that does not fit: %v", err)
		}
	}
}
