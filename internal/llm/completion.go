package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const maxResponseSize = 1 << 20

// plainJSONHint follows any rejection of a request's form, since endpoints have no common words for this one.
const plainJSONHint = "if it takes no JSON Schema, set plain_json = true beside its url in the config, " +
	"or give policy compile --plain-json"

// request sets no temperature and no token limit, since endpoints disagree on which of those they accept.
type request struct {
	Model    string    `json:"model"`
	Messages []Message `json:"messages"`
	Format   any       `json:"response_format"`
}

func newRequest(endpoint Endpoint, schema *Schema, conversation []Message) request {
	if endpoint.PlainJSON {
		return request{endpoint.Model, withSchema(conversation, schema), map[string]any{"type": "json_object"}}
	}
	return request{endpoint.Model, conversation, map[string]any{
		"type":        "json_schema",
		"json_schema": map[string]any{"name": schema.name, "strict": true, "schema": schema.definition},
	}}
}

// withSchema adds to the system message, since many models take only one.
func withSchema(conversation []Message, schema *Schema) []Message {
	text := "Answer with one JSON object and nothing else. It must fit this JSON Schema:\n" + string(schema.definition)
	if len(conversation) > 0 && conversation[0].Role == System {
		text, conversation = conversation[0].Content+"\n\n"+text, conversation[1:]
	}
	return append([]Message{{System, text}}, conversation...)
}

// complete makes one attempt. It returns the response's header, if there was one.
func (c *Client) complete(ctx context.Context, question request) (string, http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, c.endpoint.Timeout)
	defer cancel()
	response, err := c.post(ctx, question)
	if err != nil {
		return "", nil, c.transportFailure(ctx, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseSize+1))
	switch {
	case err != nil:
		return "", response.Header, c.transportFailure(ctx, err)
	case response.StatusCode != http.StatusOK:
		return "", response.Header, c.statusFailure(response.StatusCode, body)
	case len(body) > maxResponseSize:
		return "", response.Header, ErrTooLarge
	}
	content, err := c.readChoice(body)
	return content, response.Header, err
}

func (c *Client) post(ctx context.Context, question request) (*http.Response, error) {
	body, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.completions, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header.Set("Content-Type", "application/json")
	if c.endpoint.Key != "" {
		post.Header.Set("Authorization", "Bearer "+c.endpoint.Key)
	}
	return c.http.Do(post)
}

func (c *Client) transportFailure(ctx context.Context, err error) error {
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return ErrTimeout
	case ctx.Err() != nil:
		return ctx.Err()
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // a URL's query may hold a secret too
	}
	return c.failure(ErrUnavailable, err.Error())
}

func (c *Client) statusFailure(status int, body []byte) error {
	var failed struct {
		Error struct {
			Message, Type string
			Code          any // some endpoints give a number
		}
	}
	_ = json.Unmarshal(body, &failed) // a proxy's error is no JSON, and then the status decides
	reason, brief := failed.Error, fmt.Sprintf("status %d", status)
	detail := strings.TrimSuffix(brief+", "+reason.Message, ", ")
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return c.failure(ErrUnauthorized, brief) // the message may quote a part of the key
	case reason.Type == "insufficient_quota" || reason.Code == "insufficient_quota" || status == http.StatusPaymentRequired:
		return c.failure(ErrQuota, detail)
	case reason.Code == "content_filter":
		return c.failure(ErrFiltered, detail)
	case status == http.StatusTooManyRequests:
		return c.failure(ErrRateLimited, detail)
	case status == http.StatusRequestTimeout || status == http.StatusGatewayTimeout:
		return c.failure(ErrTimeout, detail)
	case status == http.StatusConflict || status >= http.StatusInternalServerError:
		return c.failure(ErrUnavailable, detail)
	case !c.endpoint.PlainJSON && (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity):
		return fmt.Errorf("%w; %s", c.failure(ErrBadRequest, detail), plainJSONHint)
	}
	return c.failure(ErrBadRequest, detail)
}

func (c *Client) readChoice(body []byte) (string, error) {
	var completion struct {
		Choices []struct {
			FinishReason string `json:"finish_reason"`
			Message      struct{ Content, Refusal string }
		}
	}
	if err := json.Unmarshal(body, &completion); err != nil || len(completion.Choices) == 0 {
		return "", c.failure(ErrMalformed, "it is no chat completion")
	}
	switch choice := completion.Choices[0]; {
	case choice.Message.Refusal != "":
		return "", c.failure(ErrRefused, choice.Message.Refusal)
	case choice.FinishReason == "content_filter":
		return "", ErrFiltered
	case choice.FinishReason == "length":
		return "", ErrCutOff
	case choice.Message.Content == "":
		return "", c.failure(ErrMalformed, "it is empty, and its finish_reason is "+cmp.Or(choice.FinishReason, "missing"))
	default:
		return choice.Message.Content, nil
	}
}
