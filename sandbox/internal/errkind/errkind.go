// Package errkind has the kinds of error that a caller of the sandbox service causes.
package errkind

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/policy"
	"os/exec"
)

// Kind is a target for [errors.Is]. Its value is the status that an API answers with.
// Those are numbers here, since the programs that start for each sandbox must not link net/http.
type Kind int

// The kinds that package sandbox exports, and documents.
const (
	Invalid   Kind = 400
	Forbidden Kind = 403
	NotFound  Kind = 404
	Ended     Kind = 409
	TooLarge  Kind = 413
	Busy      Kind = 429
)

// The kinds that only a lasting sandbox's files have.
const (
	Exists  Kind = 412
	NoSpace Kind = 507
	// Broken means that a program in the sandbox has failed, or has answered with nonsense.
	Broken Kind = 502
)

// Unreachable is for a lasting sandbox's port at which nothing listens, or an image that its registry does not give.
const Unreachable Kind = 502

var words = map[Kind]string{
	Invalid: "invalid request", Forbidden: "forbidden", NotFound: "not found", Ended: "the sandbox has ended",
	TooLarge: "too large", Busy: "busy", Exists: "exists already", NoSpace: "no space", Broken: "broken",
}

func (k Kind) Error() string { return cmp.Or(words[k], fmt.Sprint("status ", int(k))) }

// Errorf returns an error of the kind, which its text does not repeat.
func (k Kind) Errorf(format string, args ...any) error {
	return &callerError{fmt.Errorf(format, args...), k}
}

type callerError struct {
	error
	kind Kind
}

func (e *callerError) Unwrap() []error { return []error{e.kind, e.error} }

// CheckModes is for those by which a caller tightens a profile. Either may be empty.
func CheckModes(network policy.NetworkMode, filesystem policy.FilesystemMode) error {
	if network != "" && !network.IsKnown() {
		return Invalid.Errorf("unknown network mode %.64q (valid: allowlist, localhost_only, blocked)", network)
	}
	if filesystem != "" && !filesystem.IsKnown() {
		return Invalid.Errorf(
			"unknown filesystem mode %.64q (valid: writable, temp_only, blocked, read_only)", filesystem)
	}
	return nil
}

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
