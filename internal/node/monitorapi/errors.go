package monitorapi

import (
	"errors"
	"hardened/policy"
)

// ErrNotRunning means that no monitor is listening.
var ErrNotRunning = errors.New("the monitor is not running")

// ErrUnknownContainer means that the container has its verdict, or never was in this monitor's care.
var ErrUnknownContainer = Error{CodeNotRunning, "container not running: the monitor has no live container of this id"}

// Code is the kind of an error. Most have none.
type Code string

// The codes.
const (
	// CodeNotRunning means that a request failed for a container that has ended, or is being killed.
	CodeNotRunning Code = "not-running"
	// CodeUnsupported means that the monitor does not know a version, a feature or an isolation.
	CodeUnsupported Code = "unsupported"
)

// Error keeps its code across the socket.
type Error struct {
	Code Code
	Text string
}

func (e Error) Error() string { return e.Text }

// Is makes all errors of one code alike.
func (e Error) Is(target error) bool {
	other, ok := target.(Error)
	return ok && e.Code != "" && e.Code == other.Code
}

// Failure is the response to a request that has failed.
func Failure(err error) Response {
	coded, _ := errors.AsType[Error](err)
	refusal, _ := errors.AsType[*policy.Refusal](err)
	return Response{Error: err.Error(), Code: coded.Code, Refusal: refusal, IsUnknown: coded.Code == CodeNotRunning}
}

func (r Response) err() error {
	switch {
	case r.Refusal != nil:
		return r.Refusal
	case r.IsUnknown:
		return Error{CodeNotRunning, r.Error}
	case r.Error != "":
		return Error{r.Code, r.Error}
	}
	return nil
}
