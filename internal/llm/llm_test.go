package llm_test

import (
	"context"
	"errors"
	"hardened/internal/llm"
	"hardened/internal/llm/llmschema"
	"hardened/internal/testutil/modeltest"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	schema = llmschema.Must("sum", `{
		"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"], "additionalProperties": false
	}`)
	question = []llm.Message{{Role: llm.System, Content: "Add."}, {Role: llm.User, Content: "2 and 3"}}
	five     = modeltest.Text(`{"sum": 5}`)
)

func ask(ctx context.Context, client *llm.Client) (int, error) {
	var answer struct{ Sum int }
	_, err := client.Ask(ctx, schema, question, &answer)
	return answer.Sum, err
}

func TestAReplyThatDoesNotFitCanBeRepaired(t *testing.T) {
	server := modeltest.New(t, modeltest.Text(`{"sum": "five"}`), modeltest.Text("```json\n{\"sum\": 5}\n```"))
	var answer struct{ Sum int }
	reply, err := server.Client().Ask(t.Context(), schema, question, &answer)
	if !errors.Is(err, llm.ErrMalformed) || reply != (llm.Message{Role: llm.Assistant, Content: `{"sum": "five"}`}) {
		t.Fatalf("got %+v, %v", reply, err)
	}
	conversation := append(slices.Clone(question), reply, llm.Message{Role: llm.User, Content: err.Error()})
	if _, err := server.Client().Ask(t.Context(), schema, conversation, &answer); err != nil || answer.Sum != 5 {
		t.Fatalf("got %+v, %v", answer, err)
	}
	sent := server.Requests()[1]
	format := sent.Format.JSONSchema
	if sent.Model != server.Endpoint.Model || !slices.Equal(sent.Messages, conversation) ||
		sent.Format.Type != "json_schema" || format.Name != "sum" ||
		!format.Strict || !strings.Contains(string(format.Schema), `"integer"`) {
		t.Errorf("sent %+v", sent)
	}
}

func TestEachFailureHasItsOwnError(t *testing.T) {
	elsewhere := modeltest.New(t).Endpoint.URL + "/chat/completions"
	proxyPage := func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", http.StatusBadGateway) }
	drop := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	badKey := modeltest.Failure(401, "invalid_api_key", "Incorrect key "+modeltest.Key[:8]+"***")
	for name, test := range map[string]struct {
		reply    modeltest.Reply
		want     error
		attempts int
	}{
		"rate limit":       {modeltest.RateLimited("1"), llm.ErrRateLimited, 4},
		"long rate limit":  {modeltest.RateLimited("3600"), llm.ErrRateLimited, 1},
		"overloaded":       {modeltest.Overloaded(), llm.ErrUnavailable, 4},
		"proxy's page":     {proxyPage, llm.ErrUnavailable, 4},
		"dropped":          {drop, llm.ErrUnavailable, 4},
		"gateway time-out": {modeltest.Failure(504, "timeout", ""), llm.ErrTimeout, 4},
		"quota":            {modeltest.OutOfQuota(), llm.ErrQuota, 1},
		"bad key":          {badKey, llm.ErrUnauthorized, 1},
		"quoted key":       {modeltest.Failure(400, "bad", "\x1b[2J"+modeltest.Key), llm.ErrBadRequest, 1},
		"redirect":         {modeltest.Failure(307, "", "").WithHeader("Location", elsewhere), llm.ErrBadRequest, 1},
		"refusal":          {modeltest.Refusal("No."), llm.ErrRefused, 1},
		"filtered answer":  {modeltest.Filtered(), llm.ErrFiltered, 1},
		"filtered prompt":  {modeltest.Failure(400, "content_filter", ""), llm.ErrFiltered, 1},
		"cut off":          {modeltest.CutOff(`{"sum": 5}`), llm.ErrCutOff, 1},
		"huge":             {modeltest.Text(strings.Repeat(" ", 2<<20) + `{"sum": 5}`), llm.ErrTooLarge, 1},
		"prose":            {modeltest.Text("It is five."), llm.ErrMalformed, 1},
		"empty":            {modeltest.Text(""), llm.ErrMalformed, 1},
		"missing field":    {modeltest.Text(`{}`), llm.ErrMalformed, 1},
		"further field":    {modeltest.Text(`{"sum": 5, "` + modeltest.Key + `": 1}`), llm.ErrMalformed, 1},
		"no choices":       {modeltest.Failure(200, "", ""), llm.ErrMalformed, 1},
	} {
		t.Run(name, func(t *testing.T) {
			server := modeltest.New(t, test.reply)
			client := server.Client()
			client.RecordPauses()
			_, err := ask(t.Context(), client)
			if attempts := len(server.Requests()); !errors.Is(err, test.want) || attempts != test.attempts {
				t.Fatalf("got %v after %d attempts, want %v after %d", err, attempts, test.want, test.attempts)
			}
			if strings.Contains(err.Error(), modeltest.Key[:8]) || strings.Contains(err.Error(), "\x1b") {
				t.Errorf("%q is not safe to show", err)
			}
		})
	}
}

func TestPausesAreAsAskedOrElseGrow(t *testing.T) {
	server := modeltest.New(t,
		modeltest.RateLimited(""), modeltest.RateLimited("NaN"), modeltest.RateLimited("-1"),
		modeltest.RateLimited("7"), modeltest.RateLimited("7").WithHeader("Retry-After-Ms", "250"),
		modeltest.RateLimited("Mon, 02 Jan 2006 15:04:05 GMT"), five)
	server.Endpoint.Attempts = 7
	client := server.Client()
	pauses := client.RecordPauses()
	if sum, err := ask(t.Context(), client); sum != 5 || err != nil {
		t.Fatalf("got %d, %v", sum, err)
	}
	for i, most := range []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second} {
		if pause := (*pauses)[i]; pause > most || pause < most*3/4 {
			t.Errorf("pause %d is %v, want a little under %v", i, pause, most)
		}
	}
	if want := []time.Duration{7 * time.Second, 250 * time.Millisecond, 0}; !slices.Equal((*pauses)[3:], want) {
		t.Errorf("paused for %v, want %v", (*pauses)[3:], want)
	}
}

func TestNoPauseOutlastsTheDeadline(t *testing.T) {
	client := modeltest.New(t, modeltest.RateLimited("59"), five).Client()
	pauses := client.RecordPauses()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
	defer cancel()
	if _, err := ask(ctx, client); !errors.Is(err, llm.ErrRateLimited) || len(*pauses) > 0 {
		t.Errorf("got %v after pauses of %v", err, *pauses)
	}
}

func TestSilenceTimesOutAndIsRetried(t *testing.T) {
	server := modeltest.New(t, modeltest.Silence())
	server.Endpoint.Timeout = 10 * time.Millisecond
	client := server.Client()
	pauses := client.RecordPauses()
	if _, err := ask(t.Context(), client); !errors.Is(err, llm.ErrTimeout) || len(*pauses) != 3 {
		t.Errorf("got %v after pauses of %v", err, *pauses)
	}
}

func TestACallerCanGiveUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := modeltest.New(t, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		modeltest.Silence()(w, r)
	})
	if _, err := ask(ctx, server.Client()); !errors.Is(err, context.Canceled) || len(server.Requests()) != 1 {
		t.Errorf("got %v after %d attempts", err, len(server.Requests()))
	}
}

func TestSettingsAreTakenAsPeopleWriteThem(t *testing.T) {
	for _, suffix := range []string{"/", "/chat/completions"} {
		server := modeltest.New(t, five)
		server.Endpoint.URL += suffix
		server.Endpoint.Key += "\n"
		if sum, err := ask(t.Context(), server.Client()); sum != 5 || err != nil {
			t.Errorf("%s: got %d, %v", server.Endpoint.URL, sum, err)
		}
	}
}

func TestAURLKeepsItsQuery(t *testing.T) {
	server := modeltest.New(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "api-version=1" || !strings.HasPrefix(r.Host, "127.0.0.1:") {
			t.Errorf("asked %s for %s", r.Host, r.URL)
		}
		five(w, r)
	})
	server.Endpoint.URL += "?api-version=1"
	if sum, err := ask(t.Context(), server.Client()); sum != 5 || err != nil {
		t.Errorf("got %d, %v", sum, err)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, endpoint := range []llm.Endpoint{
		{Model: "m"},
		{URL: "localhost:8080/v1", Model: "m"},
		{URL: "http://localhost/v1"},
		{URL: "http://localhost/v1", Model: "m", Key: "two\nlines"},
		{URL: "http://localhost/v1", Model: "m", Attempts: -1},
	} {
		if _, err := llm.New(endpoint); err == nil {
			t.Errorf("%+v was accepted", endpoint)
		}
	}
}
