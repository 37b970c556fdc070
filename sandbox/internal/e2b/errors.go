package e2b

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"net/http"
	"strings"

	"github.com/sirupsen/logrus"
)

// The kinds of error that only this protocol has.
const (
	// notRunning is what E2B's proxy answers for a sandbox that is paused or gone.
	notRunning  errkind.Kind = http.StatusBadGateway
	unsupported errkind.Kind = http.StatusNotImplemented
)

// notFoundWords end in those by which a client tells a sandbox that does not run from a network that is down.
const notFoundWords = "a running sandbox was not found"

func notOffered(format string, args ...any) error {
	return unsupported.Errorf("this service does not offer %s; see docs/e2b.md", fmt.Sprintf(format, args...))
}

func whyEnded(sandbox lasting.Sandbox) string {
	end := sandbox.End
	cause := cmp.Or(string(end.Cause), string(end.Verdict))
	return strings.TrimSpace(fmt.Sprintf("%s has ended (%s): %s %s", sandbox.ID, cause, end.Reason, end.Hint))
}

// explain says why a sandbox has stopped answering in the middle of a request.
func (x *exchange) explain(err error) error {
	if !errors.Is(err, errkind.Ended) {
		return err
	}
	sandbox, getErr := x.backend.Get(x.r.Context(), x.sandbox.ID)
	if getErr != nil {
		return err
	}
	return cmp.Or(checkRunning(sandbox), err)
}

// failure is an error as a client gets it. Its code repeats the status, and clients go by it.
type failure struct {
	Code    errkind.Kind `json:"code"`
	Message string       `json:"message"`
}

// failureOf logs an error that is the service's own.
func (x *exchange) failureOf(err error) failure {
	f := failure{http.StatusInternalServerError, err.Error()}
	switch {
	case errors.As(err, &f.Code):
	case x.r.Context().Err() != nil: // a caller that has left reads nothing
		return failure{http.StatusServiceUnavailable, "the service is stopping"}
	default:
		logrus.Errorf("E2B's %s: %s", x.r.Pattern, plaintext.Line(f.Message))
	}
	return f
}

func (x *exchange) fail(err error) {
	f := x.failureOf(err)
	_ = x.reply(int(f.Code), f)
}
