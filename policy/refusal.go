package policy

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

// Change is one difference between a request and its plan.
type Change struct {
	What   string `json:"what"`
	Reason string `json:"reason"`
	// Shortfall marks a change that the node forces, and that the operator should hear of.
	Shortfall bool `json:"shortfall,omitempty"`
	// PlainSecret is the name of a variable that looks like a secret, and that the container was given all the same.
	PlainSecret string `json:"plain_secret,omitempty"`
}
