package access

import (
	"context"
	"errors"
	"fmt"
	"hardened/sandbox"
	"io"
)

// Request is the service as one request's caller may use it. To a submitter, another's sandbox does not exist.
type Request struct {
	Caller  Caller
	ledger  *Quotas
	account *account
}

// Close ends the request.
func (v *Request) Close() {
	v.ledger.mu.Lock()
	defer v.ledger.mu.Unlock()
	v.account.requests--
	v.ledger.requests--
}

// Catalogue is what a caller may choose from.
type Catalogue struct {
	Caller    Caller             `json:"caller"`
	Languages []sandbox.Language `json:"languages"`
	Profiles  []sandbox.Profile  `json:"profiles"`
}

// Catalogue follows the config as it is now.
func (v *Request) Catalogue() (Catalogue, error) {
	languages, err := v.ledger.service.Languages()
	if err != nil {
		return Catalogue{}, err
	}
	profiles, err := v.ledger.service.Profiles()
	return Catalogue{v.Caller, languages, profiles}, err
}

// Create makes a sandbox that is the caller's.
func (v *Request) Create(ctx context.Context, confinement sandbox.Confinement) (box sandbox.Sandbox, err error) {
	if err := v.ledger.reserve(v.Caller); err != nil {
		return sandbox.Sandbox{}, err
	}
	defer func() { v.ledger.settle(v.Caller, box.ID) }()
	return v.ledger.service.Create(ctx, confinement)
}

// Sandboxes lists those that the caller sees, the oldest first.
func (v *Request) Sandboxes() []sandbox.Sandbox {
	seen := []sandbox.Sandbox{}
	for _, box := range v.ledger.service.Sandboxes() {
		if v.Caller.sees(v.ledger.ownerOf(box.ID)) {
			seen = append(seen, box)
		}
	}
	return seen
}

// Sandbox describes one. Its error is the same for one that is gone as for another's.
func (v *Request) Sandbox(id string) (sandbox.Sandbox, error) {
	if v.Caller.sees(v.ledger.ownerOf(id)) {
		if box, err := v.ledger.service.Sandbox(id); !errors.Is(err, sandbox.ErrNotFound) {
			return box, err
		}
	}
	return sandbox.Sandbox{}, fmt.Errorf("%w: there is no sandbox %.64q", sandbox.ErrNotFound, id)
}

// Exec is [sandbox.Service.Exec].
func (v *Request) Exec(ctx context.Context, id string, request sandbox.ExecRequest, progress sandbox.Progress) (sandbox.Result, error) {
	if _, err := v.Sandbox(id); err != nil {
		return sandbox.Result{}, err
	}
	return v.ledger.service.Exec(ctx, id, request, progress)
}

// PutFile is [sandbox.Service.PutFile].
func (v *Request) PutFile(id, path string, content io.Reader) error {
	if _, err := v.Sandbox(id); err != nil {
		return err
	}
	return v.ledger.service.PutFile(id, path, content)
}

// CopyFile writes out what [sandbox.Service.OpenFile] opens.
func (v *Request) CopyFile(to io.Writer, id, path string) error {
	if _, err := v.Sandbox(id); err != nil {
		return err
	}
	content, err := v.ledger.service.OpenFile(id, path)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(to, content)
	return err
}

// Destroy is [sandbox.Service.Destroy].
func (v *Request) Destroy(id string) error {
	if _, err := v.Sandbox(id); err != nil {
		return err
	}
	return v.ledger.service.Destroy(id)
}
