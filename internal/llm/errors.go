package llm

import (
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"strings"
)

// These are returned once the attempts are spent.
var (
	ErrRateLimited = errors.New("the model's rate limit was reached")
	ErrUnavailable = errors.New("the model is unavailable")
	ErrTimeout     = errors.New("the model did not answer in time")
)

// These are returned at once, since asking again would not help.
var (
	ErrQuota        = errors.New("the model's quota is spent")
	ErrUnauthorized = errors.New("the model's endpoint did not accept the key")
	ErrBadRequest   = errors.New("the model's endpoint did not accept the request")
	ErrRefused      = errors.New("the model refused to answer")
	ErrFiltered     = errors.New("a content filter withheld the model's answer")
	ErrCutOff       = errors.New("the model's answer was cut off")
	ErrTooLarge     = errors.New("the model's answer is too large")
	ErrMalformed    = errors.New("the model's answer is malformed")
)

// StatusError is the failure of an endpoint that answered with a status other than 200.
type StatusError struct {
	Status int
	error
}

func (e *StatusError) Unwrap() error { return e.error }

const maxDetail = 300

// failure adds the endpoint's own words to an error, safe to print and without the key.
func (c *Client) failure(kind error, detail string) error {
	if detail == "" {
		return kind
	}
	if c.endpoint.Key != "" {
		detail = strings.ReplaceAll(detail, c.endpoint.Key, "(the key)")
	}
	return fmt.Errorf("%w: %s", kind, plaintext.Line(plaintext.Clip(detail, maxDetail)))
}
