// Package errkind has the kinds of error that a caller of the sandbox service causes.
package errkind

import (
	"errors"
	"fmt"
	"hardened/policy"
	"os/exec"
)

// Kind is a target for [errors.Is].
type Kind string

// The kinds. Package sandbox documents them.
const (
	Invalid   Kind = "invalid request"
	Forbidden Kind = "forbidden"
	NotFound  Kind = "not found"
	Ended     Kind = "the sandbox has ended"
	TooLarge  Kind = "too large"
	Busy      Kind = "busy"
)

func (k Kind) Error() string { return string(k) }

// Errorf returns an error of the kind, which its text does not repeat.
func (k Kind) Errorf(format string, args ...any) error {
	return &callerError{fmt.Errorf(format, args...), k}
}

type callerError struct {
	error
	kind Kind
}

func (e *callerError) Unwrap() []error { return []error{e.error, e.kind} }

// Classify gives a kind to those of policy's and the runtime's errors that the caller has caused.
func Classify(err error) error {
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		return Forbidden.Errorf("%w", refusal)
	}
	if missing, ok := errors.AsType[*exec.Error](err); ok {
		return Invalid.Errorf("%w", missing)
	}
	return err
}
