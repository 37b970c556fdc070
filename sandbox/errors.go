package sandbox

import (
	"errors"
	"fmt"
	"hardened/policy"
	"os/exec"
)

// The kinds of error that a caller causes, for [errors.Is]. Any other error is the service's own, or the context's.
var (
	// ErrInvalid is for a request that makes no sense (400).
	ErrInvalid = errors.New("invalid request")
	// ErrForbidden is for one that policy refuses (403).
	ErrForbidden = errors.New("forbidden")
	// ErrNotFound is for a sandbox or a file that is not there (404).
	ErrNotFound = errors.New("not found")
	// ErrEnded is for a sandbox that was killed or has crashed (409). Its files can be fetched until it is destroyed.
	ErrEnded = errors.New("the sandbox has ended")
	// ErrTooLarge is for a request or a file past its bound (413).
	ErrTooLarge = errors.New("too large")
	// ErrBusy is for a full queue, too many sandboxes, or one that is running a command already (429).
	ErrBusy = errors.New("busy")
)

// callerError has a kind, which its text does not repeat.
type callerError struct {
	kind error
	text string
}

func (e *callerError) Error() string { return e.text }
func (e *callerError) Unwrap() error { return e.kind }

func errorf(kind error, format string, args ...any) error {
	return &callerError{kind, fmt.Sprintf(format, args...)}
}

var errClosed = errors.New("the sandbox service is shutting down")

// blame gives a kind to those of the runtime's errors that the caller has caused.
func blame(err error) error {
	if refusal, isRefusal := errors.AsType[*policy.Refusal](err); isRefusal {
		return errorf(ErrForbidden, "%v", refusal)
	}
	if missing, isMissing := errors.AsType[*exec.Error](err); isMissing {
		return errorf(ErrInvalid, "%v", missing)
	}
	return err
}
