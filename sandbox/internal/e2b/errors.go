package e2b

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/jupyter"
	"hardened/sandbox/internal/lasting"
	"io/fs"
	"net/http"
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

// endDelay is how long after its last process a sandbox's end may be recorded.
const endDelay = 2 * time.Second

func notOffered(format string, args ...any) error {
	return unsupported.Errorf("this service does not offer %s; see docs/e2b.md", fmt.Sprintf(format, args...))
}

// notRunningError ends in the words by which a client tells a sandbox that does not run from a network that is down.
func notRunningError(why string) error {
	return notRunning.Errorf("%s (a running sandbox was not found)", why)
}

func whyEnded(sandbox lasting.Sandbox) string {
	end := sandbox.End
	cause := cmp.Or(string(end.Cause), string(end.Verdict))
	why := fmt.Sprintf("the sandbox %s has ended (%s): %s", sandbox.ID, cause, end.Reason)
	if end.HasFiles {
		why += "; createSnapshot can still save its files, until it is killed"
	}
	if end.Hint != "" {
		why += "; " + end.Hint
	}
	return why
}

// explain says why a sandbox has stopped answering in the middle of a request.
func (x *exchange) explain(err error) error {
	if !x.mayHaveStopped(err) {
		return err
	}
	return cmp.Or(checkRunning(x.awaitStop()), err)
}

// mayHaveStopped knows that under gVisor a sandbox's end can look like a failure of its python3.
func (x *exchange) mayHaveStopped(err error) bool {
	return errors.Is(err, errkind.Ended) || errors.Is(err, jupyter.Broken) && x.isEnding(x.r.Context())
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
		if errors.Is(err, fs.ErrPermission) && cmp.Or(x.user(), x.r.URL.Query().Get("username")) != "root" {
			f.Message += `; if a file's mode is the cause, pass user: "root"`
		}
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
	if x.isForCode() { // those clients show the body as it is
		http.Error(x.w, f.Message, int(f.Code))
		return
	}
	_ = x.reply(int(f.Code), f)
}
