package e2b

import (
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"net/http"
	"time"
)

// connect resumes a sandbox that is paused, and only adds to the time of one that runs.
func (d *door) connect(x *exchange) (err error) {
	request := struct {
		Timeout     seconds `json:"timeout"`
		KeepsMemory bool    `json:"memory"`
		// AutoPause comes from older clients. What the sandbox was created with holds.
		AutoPause bool `json:"autoPause"`
	}{Timeout: defaultTimeout, KeepsMemory: true}
	if err := x.decode(&request); err != nil {
		return err
	}
	if err := request.Timeout.check(0); err != nil {
		return err
	}
	if x.sandbox.State == lasting.Running {
		if err := x.extend(request.Timeout); err != nil {
			return err
		}
		return d.grant(x, http.StatusOK)
	}
	if !request.KeepsMemory {
		return notOffered(restart)
	}
	ctx := x.r.Context()
	if _, err := x.backend.SetTimeout(ctx, x.sandbox.ID, request.Timeout.duration()); err != nil {
		return err
	}
	if x.sandbox, err = x.backend.Resume(ctx, x.sandbox.ID); err != nil {
		return err
	}
	return d.grant(x, http.StatusCreated)
}

func (d *door) resume(x *exchange) error {
	if x.sandbox.State == lasting.Running {
		return conflict.Errorf("the sandbox is running already")
	}
	return d.connect(x)
}

func pause(x *exchange) error {
	request := struct {
		KeepsMemory bool `json:"memory"`
	}{true}
	switch err := x.decode(&request); {
	case err != nil:
		return err
	case !request.KeepsMemory:
		return notOffered(restart)
	case x.sandbox.State == lasting.Paused:
		return conflict.Errorf("the sandbox is paused already")
	}
	_, err := x.backend.Pause(x.r.Context(), x.sandbox.ID)
	return x.acknowledge(err)
}

func setTimeout(x *exchange) error {
	var request struct {
		Timeout *seconds `json:"timeout"`
	}
	if err := x.decode(&request); err != nil {
		return err
	}
	if request.Timeout == nil {
		return errkind.Invalid.Errorf("the body needs a timeout, in seconds")
	}
	if err := request.Timeout.check(0); err != nil {
		return err
	}
	_, err := x.backend.SetTimeout(x.r.Context(), x.sandbox.ID, request.Timeout.duration())
	return x.acknowledge(err)
}

func refresh(x *exchange) error {
	request := struct {
		Duration seconds `json:"duration"`
	}{defaultTimeout}
	if err := x.decode(&request); err != nil {
		return err
	}
	if err := request.Duration.check(0); err != nil {
		return err
	}
	return x.acknowledge(x.extend(request.Duration))
}

// extend leaves alone a sandbox that has longer, or that ends only when it is idle.
func (x *exchange) extend(timeout seconds) (err error) {
	if expires := x.sandbox.Expires; !expires.IsZero() && time.Until(expires) < timeout.duration() {
		x.sandbox, err = x.backend.SetTimeout(x.r.Context(), x.sandbox.ID, timeout.duration())
	}
	return err
}

// kill also removes the files of a sandbox that has ended, and then says that there was none to kill.
func kill(x *exchange) error {
	sandbox, err := x.backend.Get(x.r.Context(), x.r.PathValue("id"))
	if err == nil {
		err = x.backend.Kill(x.r.Context(), sandbox.ID)
	}
	if err == nil && sandbox.State == lasting.Ended {
		err = errkind.NotFound.Errorf("the sandbox %s had ended already, and is now removed", sandbox.ID)
	}
	return x.acknowledge(err)
}
