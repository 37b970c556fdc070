package e2b

import (
	"errors"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
)

// asCaller admits the holder of one of the service's tokens.
func (d *door) asCaller(handle handler) handler {
	return func(x *exchange) (err error) {
		caller, isKnown := d.quotas.Tokens.Holder(x.r.Header.Get(apiKeyHeader))
		if !isKnown {
			return access.Unauthorized.Errorf("E2B_API_KEY is not one of this service's tokens")
		}
		access.NoteKnown(x.r.Context())
		if x.call, err = d.quotas.Admit(caller); err != nil {
			return err
		}
		defer x.call.Close()
		x.backend = x.call.Lasting()
		return handle(x)
	}
}

// inSandbox admits the holder of a running sandbox's own token.
func (d *door) inSandbox(handle handler) handler {
	return func(x *exchange) error {
		return d.enter(x, x.r.Header.Get(idHeader), access.Control, access.Shows(x.r.Header.Get(tokenHeader)), handle)
	}
}

func (d *door) enter(x *exchange, id string, scope access.Scope, proves access.Proof, handle handler) (err error) {
	x.call, x.sandbox, err = d.quotas.AdmitToSandbox(x.r.Context(), id, scope, proves)
	if errors.Is(err, errkind.NotFound) {
		return notRunningError(err.Error())
	} else if err != nil {
		return err
	}
	defer x.call.Close()
	x.backend = x.call.Lasting()
	if err := checkRunning(x.sandbox); err != nil {
		return err
	}
	return x.explain(handle(x))
}

// checkRunning lets a paused sandbox pass if its use resumes it.
func checkRunning(sandbox lasting.Sandbox) error {
	switch {
	case sandbox.State == lasting.Ended:
		return notRunningError(whyEnded(sandbox))
	case sandbox.State == lasting.Paused && !sandbox.ResumesOnUse:
		return notRunningError("the sandbox " + sandbox.ID + " is paused, and connect resumes it")
	}
	return nil
}
