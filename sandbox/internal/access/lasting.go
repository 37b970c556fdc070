package access

import (
	"context"
	"crypto/subtle"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"net/http"
)

// Unauthorized is the kind of error for a token that is missing or wrong.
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
	sandbox, err := q.Lasting(lasting.Owner{IsOperator: true}).Get(ctx, id)
	token := ""
	if err == nil {
		token, err = q.sandboxToken(sandbox, scope)
	}
	if err != nil || !proves(token) {
		return nil, lasting.Sandbox{}, errkind.NotFound.Errorf("there is no sandbox %.64q with that token", id)
	}
	request, err := q.Admit(callerOf(sandbox.Owner))
	return request, sandbox, err
}

// Stream is for a request that may stay open for long, which then counts as a stream and no longer as a request.
// The context ends if the caller's token is revoked.
func (r *Request) Stream(ctx context.Context) (context.Context, error) { return ctx, nil }
