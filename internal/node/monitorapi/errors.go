package monitorapi

import (
	"errors"
	"hardened/policy"
)

// ErrNotRunning means that no monitor is listening.
var ErrNotRunning = errors.New("the monitor is not running")

// ErrUnknownContainer means that the container has its verdict, or never was in this monitor's care.
var ErrUnknownContainer = errors.New("container not running: the monitor has no live container of this id")

// EndedError is the text of any failure for a container that has ended, or is being killed.
type EndedError string

func (e EndedError) Error() string { return string(e) }

func (EndedError) Unwrap() error { return ErrUnknownContainer }

// Failure is the response to a request that has failed.
func Failure(err error) Response {
	refusal, _ := errors.AsType[*policy.Refusal](err)
	return Response{Error: err.Error(), Refusal: refusal, IsUnknown: errors.Is(err, ErrUnknownContainer)}
}

func (r Response) err() error {
	switch {
	case r.Refusal != nil:
		return r.Refusal
	case r.IsUnknown:
		return EndedError(r.Error)
	case r.Error != "":
		return errors.New(r.Error)
	}
	return nil
}
