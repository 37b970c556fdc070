package api

import (
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"hardened/sandbox"
	"hardened/sandbox/internal/spool"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"
)

// failure is an error as a caller gets it.
type failure struct {
	Status  int    `json:"status"`
	Message string `json:"message"`
}

func (f *failure) Error() string { return f.Message }

func refuse(status int, format string, args ...any) error {
	return &failure{status, fmt.Sprintf(format, args...)}
}

var statuses = map[error]int{
	sandbox.ErrInvalid:   http.StatusBadRequest,
	sandbox.ErrForbidden: http.StatusForbidden,
	sandbox.ErrNotFound:  http.StatusNotFound,
	sandbox.ErrEnded:     http.StatusConflict,
	sandbox.ErrTooLarge:  http.StatusRequestEntityTooLarge,
	sandbox.ErrBusy:      http.StatusTooManyRequests,
	spool.ErrFull:        http.StatusInsufficientStorage,
}

// failureOf logs an error that is the service's own.
func failureOf(r *http.Request, err error) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	for kind, status := range statuses {
		if errors.Is(err, kind) {
			return &failure{status, err.Error()}
		}
	}
	if r.Context().Err() != nil { // a caller that has left reads nothing
		return &failure{http.StatusServiceUnavailable, "the service is stopping"}
	}
	logrus.Errorf("%s: %s", r.Pattern, plaintext.Line(err.Error()))
	return &failure{http.StatusInternalServerError, err.Error()}
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	failure := failureOf(r, err)
	switch failure.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	_ = reply(w, r, failure.Status, event{Error: failure})
}

// failAndDrain lets a known caller finish sending a large body. Many clients read no answer until they have,
// and would see a reset in place of the refusal.
func failAndDrain(w http.ResponseWriter, r *http.Request, err error) {
	if r.ContentLength >= 0 && r.ContentLength <= spool.Small { // net/http drains so much by itself
		fail(w, r, err)
		return
	}
	w.Header().Set("Connection", "close")
	fail(w, r, err)
	_ = http.NewResponseController(w).Flush()
	_, _ = io.CopyN(io.Discard, r.Body, 2*maxJSONSize)
}

func noRoute(w http.ResponseWriter, r *http.Request) {
	const format = "there is no route %.16s %.100q; /v1/openapi.yaml lists them"
	fail(w, r, refuse(http.StatusNotFound, format, r.Method, r.URL.Path))
}

func wrongMethod(methods []string) http.HandlerFunc {
	allowed := strings.Join(slices.Sorted(slices.Values(methods)), ", ")
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Allow", allowed)
		fail(w, r, refuse(http.StatusMethodNotAllowed, "this route takes %s, and not %.16s", allowed, r.Method))
	}
}
