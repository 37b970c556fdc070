package api

import (
	"errors"
	"hardened/internal/plaintext"
	"hardened/policy"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/spool"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
)

// The kinds of error that only HTTP has.
const (
	unauthorized errkind.Kind = http.StatusUnauthorized
	badMethod    errkind.Kind = http.StatusMethodNotAllowed
	tooSlow      errkind.Kind = http.StatusRequestTimeout
	notJSON      errkind.Kind = http.StatusUnsupportedMediaType
)

// drainTime is for the body of a stream that has failed, which has no other bound.
const drainTime = 30 * time.Second

// failure is an error as a caller gets it.
type failure struct {
	Status  errkind.Kind `json:"status"`
	Message string       `json:"message"`
	// Code and Fix are those of a refusal.
	Code policy.Code `json:"code,omitempty"`
	Fix  *policy.Fix `json:"fix,omitempty"`
}

// failureOf logs an error that is the service's own.
func (x *exchange) failureOf(err error) *failure {
	f := &failure{Status: http.StatusInternalServerError, Message: err.Error()}
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		f.Code = refusal.Code
		f.Fix = refusal.Fix
	}
	switch {
	case errors.As(err, &f.Status):
	case x.r.Context().Err() != nil: // a caller that has left reads nothing
		return &failure{Status: http.StatusServiceUnavailable, Message: "the service is stopping"}
	default:
		logrus.Errorf("%s: %s", x.r.Pattern, plaintext.Line(f.Message))
	}
	return f
}

// fail lets a known caller finish sending a large body. Many clients read no answer until they have,
// and would see a reset in place of the refusal. A small body is drained by net/http.
func (x *exchange) fail(err error) {
	failure := x.failureOf(err)
	switch failure.Status {
	case unauthorized:
		x.set("WWW-Authenticate", "Bearer")
	case errkind.Busy:
		x.set("Retry-After", "1")
	}
	drains := x.isKnown && (x.r.ContentLength < 0 || x.r.ContentLength > spool.Small)
	if drains {
		x.set("Connection", "close")
	}
	x.status = int(failure.Status)
	_ = x.reply(event{Error: failure}, nil)
	if drains {
		controller := http.NewResponseController(x.w)
		_ = controller.Flush()
		_ = controller.SetReadDeadline(time.Now().Add(drainTime))
		_, _ = io.CopyN(io.Discard, x.r.Body, 2*maxJSONSize)
	}
}

func noRoute(x *exchange) error {
	const format = "there is no route %.16s %.100q; /v1/openapi.yaml lists them"
	return errkind.NotFound.Errorf(format, x.r.Method, x.r.URL.Path)
}

func wrongMethod(methods []string) handler {
	slices.Sort(methods)
	allowed := strings.Join(methods, ", ")
	return func(x *exchange) error {
		x.set("Allow", allowed)
		return badMethod.Errorf("this route takes %s, and not %.16s", allowed, x.r.Method)
	}
}
