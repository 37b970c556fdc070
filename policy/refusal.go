package policy

import (
	"errors"
	"slices"
)

// Refusal is the error for something that was asked for and may not be had.
type Refusal struct {
	// What names the request.
	What string `json:"what"`
	// Why names the rule or the danger.
	Why string `json:"why"`
	// Hint is the line that would permit it, or says that none can. It may be empty.
	Hint string `json:"hint,omitempty"`
}

func (r *Refusal) Error() string {
	text := "refused " + r.What + ": " + r.Why
	if r.Hint != "" {
		text += "; " + r.Hint
	}
	return text
}

func refuseAlways(what, why string) error { return &Refusal{what, why, neverPermitted} }

const leaveOutTerminal = "leave it out; --interactive works"

// forRunning adds to a refusal whose hint is a line of the config that the line cannot help this container.
func forRunning(err error) error {
	refusal, ok := errors.AsType[*Refusal](err)
	if ok && !slices.Contains([]string{"", neverPermitted, leaveOutTerminal}, refusal.Hint) {
		refusal.Hint += "; that applies to a new container, since this one keeps its profile"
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
}
