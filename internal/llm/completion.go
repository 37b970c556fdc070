package llm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// plainJSONHint follows any rejection of a request's form, since endpoints have no common words for this one.
const plainJSONHint = "if it takes no JSON Schema, set plain_json = true beside its url in the config, " +
	"or give policy compile --plain-json"

// exchange is the library's HTTP client for one attempt.
type exchange struct {
	client *Client
	// status is zero until the response has been read.
	status     int
	isTooLarge bool
}

// Do reads only so much of a response. It sets the URL itself, since the library cannot add a path to one with a query.
func (e *exchange) Do(request *http.Request) (*http.Response, error) {
	request.URL = e.client.url
	request.Host = e.client.url.Host
	response, err := e.client.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	limit := e.client.endpoint.MaxResponseSize
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	e.status = response.StatusCode
	e.isTooLarge = len(body) > limit
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// complete makes one attempt. It returns the response's header, if there was one.
func (c *Client) complete(ctx context.Context, request openai.ChatCompletionRequest) (string, http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, c.endpoint.Timeout)
	defer cancel()
	attempt := &exchange{client: c}
	config := openai.DefaultConfig(c.endpoint.Key)
	config.HTTPClient = attempt
	completion, err := openai.NewClientWithConfig(config).CreateChatCompletion(ctx, request)
	var content string
	switch {
	case attempt.status == 0:
		err = c.transportFailure(ctx, err)
	case attempt.status != http.StatusOK:
		err = &StatusError{attempt.status, c.statusFailure(attempt.status, err)}
	case attempt.isTooLarge:
		err = ErrTooLarge
	case err != nil || len(completion.Choices) != 1:
		err = c.failure(ErrMalformed, "it is no chat completion")
	default:
		content, err = c.readChoice(completion.Choices[0])
	}
	return content, completion.Header(), err
}

func (c *Client) transportFailure(ctx context.Context, err error) error {
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return ErrTimeout
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, openai.ErrChatCompletionInvalidModel):
		return c.failure(ErrBadRequest, "the model is not one for chat")
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // a URL's query may hold a secret too
	}
	return c.failure(ErrUnavailable, err.Error())
}

func (c *Client) statusFailure(status int, err error) error {
	reason := &openai.APIError{}
	errors.As(err, &reason) // a proxy's error is no JSON, and then the status decides
	brief := fmt.Sprintf("status %d", status)
	detail := strings.TrimSuffix(brief+", "+reason.Message, ", ")
	const noQuota = "insufficient_quota"
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return c.failure(ErrUnauthorized, brief) // the message may quote a part of the key
	case reason.Type == noQuota || reason.Code == noQuota || status == http.StatusPaymentRequired:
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

func (c *Client) readChoice(choice openai.ChatCompletionChoice) (string, error) {
	switch {
	case choice.Message.Refusal != "":
		return "", c.failure(ErrRefused, choice.Message.Refusal)
	case choice.FinishReason == openai.FinishReasonContentFilter:
		return "", ErrFiltered
	case choice.FinishReason == openai.FinishReasonLength:
		return "", ErrCutOff
	case choice.Message.Content == "":
		reason := cmp.Or(string(choice.FinishReason), "missing")
		return "", c.failure(ErrMalformed, "it is empty, and its finish_reason is "+reason)
	}
	return choice.Message.Content, nil
}
