package access

import (
	"context"
	"hardened/sandbox"
	"hardened/sandbox/internal/registry"
	"io"
	"slices"
)

// Request is the backend as one caller may use it. To a submitter, another's sandbox does not exist.
type Request struct {
	Caller  Caller
	quotas  *Quotas
	backend Backend
	// version is that of the caller's token when the request began.
	version string

	// The rest is under the quotas' lock.
	hasSlot, isClosed bool
	// held is its part of what its caller's streams hold.
	held int
	// life is nil unless the request is a stream.
	life context.Context
	end  context.CancelCauseFunc
}

// Catalogue is what a caller may choose from.
type Catalogue struct {
	Caller    Caller             `json:"caller"`
	Languages []sandbox.Language `json:"languages"`
	Profiles  []sandbox.Profile  `json:"profiles"`
}

// Catalogue follows the config as it is now.
func (r *Request) Catalogue() (Catalogue, error) {
	languages, err := r.backend.Languages()
	if err != nil {
		return Catalogue{}, err
	}
	profiles, err := r.backend.Profiles()
	return Catalogue{r.Caller, languages, profiles}, err
}

// Run also remembers how it went.
func (r *Request) Run(ctx context.Context, run sandbox.RunRequest, progress sandbox.Progress) (sandbox.Result, error) {
	result, err := r.backend.Run(r.owning(ctx), run, progress)
	if err == nil {
		r.quotas.history.add(r.Caller, result)
	}
	return result, err
}

// Runs lists the latest that the caller sees, the newest first.
func (r *Request) Runs() []Run { return r.quotas.history.seenBy(r.Caller) }

// Create makes a sandbox that is the caller's.
func (r *Request) Create(ctx context.Context, confinement sandbox.Confinement) (sandbox.Sandbox, error) {
	return r.backend.Create(r.owning(ctx), confinement)
}

func (r *Request) owning(ctx context.Context) context.Context {
	owner := registry.Owner{Name: r.Caller.asOwner(), Caller: r.Caller.Name}
	if r.Caller.Role != Operator {
		owner.Quota = r.quotas.each.Sandboxes
	}
	return registry.WithOwner(ctx, owner)
}

// Sandboxes lists those that the caller sees, the oldest first.
func (r *Request) Sandboxes() []sandbox.Sandbox {
	return slices.DeleteFunc(r.backend.Sandboxes(), func(s sandbox.Sandbox) bool { return !r.Caller.sees(s.Owner) })
}

// Sandbox describes one. Its error is the same for one that is gone as for another's.
func (r *Request) Sandbox(id string) (sandbox.Sandbox, error) {
	found, err := r.backend.Sandbox(id)
	if err == nil && !r.Caller.sees(found.Owner) {
		return sandbox.Sandbox{}, registry.NotFound(id)
	}
	return found, err
}

// Exec runs a command in a sandbox that the caller sees.
func (r *Request) Exec(
	ctx context.Context, id string, exec sandbox.ExecRequest, progress sandbox.Progress,
) (sandbox.Result, error) {
	if _, err := r.Sandbox(id); err != nil {
		return sandbox.Result{}, err
	}
	return r.backend.Exec(ctx, id, exec, progress)
}

// PutFile writes into a sandbox that the caller sees.
func (r *Request) PutFile(id, path string, content io.Reader) error {
	if _, err := r.Sandbox(id); err != nil {
		return err
	}
	return r.backend.PutFile(id, path, content)
}

// CopyFile reads from a sandbox that the caller sees.
func (r *Request) CopyFile(to io.Writer, id, path string) error {
	if _, err := r.Sandbox(id); err != nil {
		return err
	}
	content, err := r.backend.OpenFile(id, path)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(to, content)
	return err
}

// Destroy ends a sandbox that the caller sees.
func (r *Request) Destroy(id string) error {
	if _, err := r.Sandbox(id); err != nil {
		return err
	}
	return r.backend.Destroy(id)
}
