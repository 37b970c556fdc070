package access

import (
	"context"
	"crypto/subtle"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"net/http"
)

// Unauthorized is the kind of error for a token that is missing or wrong.
//
//nolint:misspell // HTTP spells it so
const Unauthorized errkind.Kind = http.StatusUnauthorized

// Scope says what a sandbox's own token opens.
type Scope string

// The scopes.
const (
	// Control is for its processes and files.
	Control Scope = "control"
	// Ports is for the servers that run in it.
	Ports Scope = "ports"
)

// Lasting is the lasting sandboxes as the caller sees them.
func (r *Request) Lasting() lasting.Backend {
	return r.quotas.Lasting(lasting.Owner{Name: r.Caller.Name, IsOperator: r.Caller.Role == Operator})
}

// SandboxToken opens one scope of one sandbox, for as long as the token of that sandbox's owner stays the same.
func (r *Request) SandboxToken(sandbox lasting.Sandbox, scope Scope) (string, error) {
	return r.quotas.sandboxToken(sandbox, scope)
}

func (q *Quotas) sandboxToken(sandbox lasting.Sandbox, scope Scope) (string, error) {
	return q.Tokens.Derive(callerOf(sandbox.Owner), sandbox.ID+" "+string(scope))
}

func callerOf(owner lasting.Owner) Caller {
	if owner.IsOperator {
		return Caller{owner.Name, Operator}
	}
	return Caller{owner.Name, Submitter}
}

// Proof reports whether a request shows that it knows a sandbox's token.
type Proof func(token string) bool

// Shows is the proof of a request that has a token itself.
func Shows(shown string) Proof {
	return func(token string) bool { return subtle.ConstantTimeCompare([]byte(shown), []byte(token)) == 1 }
}

// AdmitToSandbox begins a request in the name of a sandbox's owner, which must then be used for that sandbox alone.
// To whoever lacks the token, a sandbox does not exist.
func (q *Quotas) AdmitToSandbox(
	ctx context.Context, id string, scope Scope, proves Proof,
) (*Request, lasting.Sandbox, error) {
	sandbox, token, err := q.lookUp(ctx, id, scope)
	if err != nil || !proves(token) {
		return nil, lasting.Sandbox{}, errkind.NotFound.Errorf("there is no sandbox %.64q with that token", id)
	}
	NoteKnown(ctx)
	if scope == Control {
		request, err := q.Admit(callerOf(sandbox.Owner))
		return request, sandbox, err
	}
	// A browser asks for a page's parts all at once, so these are streams from the start.
	request := q.newRequest(callerOf(sandbox.Owner))
	if _, err := request.beginStream(); err != nil {
		return nil, sandbox, err
	}
	return request, sandbox, nil
}

// lookUp is for callers that are not yet known, and so takes few at a time.
func (q *Quotas) lookUp(ctx context.Context, id string, scope Scope) (_ lasting.Sandbox, token string, _ error) {
	if err := q.lookUps.Acquire(ctx, 1); err != nil {
		return lasting.Sandbox{}, "", err
	}
	defer q.lookUps.Release(1)
	sandbox, err := q.Lasting(lasting.Owner{IsOperator: true}).Get(ctx, id)
	if err == nil {
		token, err = q.sandboxToken(sandbox, scope)
	}
	return sandbox, token, err
}
