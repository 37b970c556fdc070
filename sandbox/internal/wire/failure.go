package wire

import (
	"errors"
	"hardened/policy"
	"hardened/sandbox/internal/errkind"
)

// Failure is an error on its way to another process. It keeps its kind, and the refusal that it wraps.
type Failure struct {
	Message string          `json:"message"`
	Kind    errkind.Kind    `json:"kind,omitempty"`
	Refusal *policy.Refusal `json:"refusal,omitempty"`
}

// FailureOf returns nil for nil.
func FailureOf(err error) *Failure {
	if err == nil {
		return nil
	}
	f := &Failure{Message: err.Error()}
	f.Kind, _ = errors.AsType[errkind.Kind](err)
	f.Refusal, _ = errors.AsType[*policy.Refusal](err)
	return f
}

// Err returns nil for nil.
func (f *Failure) Err() error {
	if f == nil {
		return nil
	}
	return f
}

func (f *Failure) Error() string { return f.Message }

func (f *Failure) Unwrap() (wrapped []error) {
	if f.Kind != 0 {
		wrapped = append(wrapped, f.Kind)
	}
	if f.Refusal != nil {
		wrapped = append(wrapped, f.Refusal)
	}
	return wrapped
}
