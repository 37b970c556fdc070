package policy

import (
	"errors"
	"hardened/internal/codes"
)

// Code is a kind of denial, refusal or kill, such as "capability". docs/fixes.md lists them.
type Code = codes.Code

// Refusal is the error for something that was asked for and may not be had.
type Refusal struct {
	// What names the request.
	What string `json:"what"`
	// Why names the rule or the danger.
	Why string `json:"why"`
	// Hint is Fix in words. It may be empty.
	Hint string `json:"hint,omitempty"`
	Code Code   `json:"code,omitempty"`
	// Fix is nil if Why says all that there is to do.
	Fix *Fix `json:"fix,omitempty"`
}

// Refuse returns a [Refusal]. The fix may be nil.
func Refuse(code Code, what, why string, fix *Fix) error {
	return &Refusal{What: what, Why: why, Hint: fix.String(), Code: code, Fix: fix}
}

func (r *Refusal) Error() string { return join("; ", "refused "+r.What+": "+r.Why, r.Hint) }

func refuseAlways(code Code, what, why string) error { return Refuse(code, what, why, never("")) }

func refuseInvalid(what, why string) error { return Refuse(codes.Invalid, what, why, nil) }

// forRunning adds to a refusal whose fix is in the config that the fix cannot help this container.
func forRunning(err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		refusal.Hint = refusal.Fix.ForRunning("")
	}
	return err
}

// Change is one difference between a request and its plan.
type Change struct {
	What   string `json:"what"`
	Reason string `json:"reason"`
	// Shortfall marks a change that the node forces, and that the operator should hear of.
	Shortfall bool `json:"shortfall,omitempty"`
	// PlainSecret is the name of a variable that looks like a secret, and that the container was given all the same.
	PlainSecret string `json:"plain_secret,omitempty"`
	// Field is the part of the request that changed: capabilities, privileges, limits, devices, environment, masks,
	// mounts, syscalls, network, task or other.
	Field string `json:"field,omitempty"`
	// Subject is the capability that was dropped, if the change is about one.
	Subject string `json:"subject,omitempty"`
	// Fix would undo the change. Most have none.
	Fix FixValue `json:"fix,omitzero"`
}

// The fields of a request that a [Change] can be to.
const (
	inCapabilities = "capabilities"
	inPrivileges   = "privileges"
	inLimits       = "limits"
	inDevices      = "devices"
	inEnvironment  = "environment"
	inMasks        = "masks"
	inMounts       = "mounts"
	inSyscalls     = "syscalls"
	inNetwork      = "network"
	inTask         = "task"
	inOther        = "other"
)
