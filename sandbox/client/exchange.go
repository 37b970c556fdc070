package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hardened/policy"
	"io"
	"maps"
	"net/http"
)

const (
	jsonType   = "application/json"
	streamType = "application/x-ndjson"
)

var bytesHeader = http.Header{"Content-Type": {"application/octet-stream"}}

// Error is the service's refusal of a request, or its failure.
type Error struct {
	// Status is HTTP's. After 429, the same request may succeed later.
	Status  int    `json:"status"`
	Message string `json:"message"`
	// Code and Fix are set if policy refused the request.
	Code policy.Code `json:"code,omitempty"`
	Fix  *policy.Fix `json:"fix,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Progress hears of a run or an exec as it goes. Either function may be nil.
type Progress struct {
	Stage func(Stage)
	// Output's stream is "stdout" or "stderr".
	Output func(stream, text string)
}

// event is a line of a stream, or the body of an error.
type event struct {
	Stage  *Stage
	Output *struct{ Stream, Text string }
	Result *Result
	Error  *Error
}

// post sends JSON. The caller closes the answer.
func (c *Client) post(ctx context.Context, path string, request any, accept string) (io.ReadCloser, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // six bytes for each "<" would take input that is within its limit past the body's
	if err := encoder.Encode(request); err != nil {
		return nil, err
	}
	return c.open(ctx, http.MethodPost, path, http.Header{"Content-Type": {jsonType}, "Accept": {accept}}, &body)
}

func ask[Answer any](ctx context.Context, c *Client, path string, request any) (Answer, error) {
	return parse[Answer](c.post(ctx, path, request, jsonType))
}

// call is for a request without a body.
func call[Answer any](ctx context.Context, c *Client, method, path string) (Answer, error) {
	return parse[Answer](c.open(ctx, method, path, nil, nil))
}

func parse[Answer any](response io.ReadCloser, err error) (answer Answer, _ error) {
	body, err := readAll(response, err)
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}

// discard is for an answer that says only that all went well.
func discard(response io.ReadCloser, err error) error {
	_, err = readAll(response, err)
	return err
}

func (c *Client) execute(ctx context.Context, path string, request any, progress Progress) (Result, error) {
	if progress.Stage == nil && progress.Output == nil {
		return ask[Result](ctx, c, path, request)
	}
	stream, err := c.post(ctx, path, request, streamType)
	if err != nil {
		return Result{}, err
	}
	defer stream.Close()
	return progress.follow(stream)
}

func (p Progress) follow(stream io.Reader) (Result, error) {
	for decoder := json.NewDecoder(stream); ; {
		var next event
		switch err := decoder.Decode(&next); {
		case err != nil:
			return Result{}, fmt.Errorf("the stream ended before its result: %w", err)
		case next.Error != nil:
			return Result{}, next.Error
		case next.Result != nil:
			_, _ = io.Copy(io.Discard, stream) // so that the connection can be used again
			return *next.Result, nil
		case next.Stage != nil && p.Stage != nil:
			p.Stage(*next.Stage)
		case next.Output != nil && p.Output != nil:
			p.Output(next.Output.Stream, next.Output.Text)
		}
	}
}

func readAll(answer io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}

// open returns the body of a success.
func (c *Client) open(
	ctx context.Context, method, path string, header http.Header, body io.Reader,
) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	c.authorize(request)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	var failure event
	if json.NewDecoder(response.Body).Decode(&failure) != nil || failure.Error == nil {
		message := response.Status // a proxy's, perhaps
		if response.StatusCode == http.StatusBadRequest && response.TLS == nil && !response.ProtoAtLeast(1, 1) {
			message += "; if the service has TLS, its address begins with https://"
		}
		return nil, &Error{Status: response.StatusCode, Message: message}
	}
	return nil, failure.Error
}
