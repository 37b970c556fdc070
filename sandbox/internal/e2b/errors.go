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
	"time"

	"connectrpc.com/connect"
	"github.com/sirupsen/logrus"
)

// The kinds of error that only this protocol has.
const (
	// notRunning is what E2B's proxy answers for a sandbox that is paused or gone.
	notRunning  errkind.Kind = http.StatusBadGateway
	conflict    errkind.Kind = http.StatusConflict
	unsupported errkind.Kind = http.StatusNotImplemented
)

// notFoundWords end in those by which a client tells a sandbox that does not run from a network that is down.
const notFoundWords = "a running sandbox was not found"

// endDelay is how long after its last process a sandbox's end may be recorded.
const endDelay = 2 * time.Second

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
	return cmp.Or(checkRunning(x.awaitStop()), err)
}

// awaitStop describes the sandbox as soon as it no longer runs, or else after a while.
func (x *exchange) awaitStop() lasting.Sandbox {
	for deadline := time.Now().Add(endDelay); ; time.Sleep(endDelay / 50) {
		sandbox, err := x.backend.Get(x.r.Context(), x.sandbox.ID)
		if err != nil || sandbox.State != lasting.Running || time.Now().After(deadline) {
			return sandbox
		}
	}
}

// unreadable is for a failure to read a request's body. It returns nil for nil.
func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return errkind.Invalid.Errorf("the body cannot be read: %.200v", err)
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
	if x.isRPC() {
		_ = connect.NewErrorWriter().Write(x.w, x.r, x.rpcError(err))
		return
	}
	f := x.failureOf(err)
	_ = x.reply(int(f.Code), f)
}
