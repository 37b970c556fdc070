package e2b

import (
	"cmp"
	"encoding/json"
	"errors"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/jupyter"
	"hardened/sandbox/internal/ports"
	"io"
	"net/http"
)

const executeRoute = "POST /execute"

func (d *door) codeRoutes() routes {
	return routes{
		executeRoute:                  execute,
		"POST /contexts":              onContexts(jupyter.Create),
		"GET /contexts":               onContexts(jupyter.List),
		"POST /contexts/{id}/restart": onContexts(jupyter.Restart),
		"DELETE /contexts/{id}":       onContexts(jupyter.Remove),
	}
}

// forCode admits a request about code. For the routes of contexts, the JavaScript client sends only the ports' token.
func (d *door) forCode(handle handler) handler {
	return func(x *exchange) error {
		if x.r.Pattern == executeRoute || x.r.Header.Get(tokenHeader) != "" {
			return d.inSandbox(handle)(x)
		}
		proof := access.Shows(x.r.Header.Get(ports.E2BTokenHeader))
		return d.enter(x, x.r.Header.Get(idHeader), access.Ports, proof, handle)
	}
}

func onContexts(operation jupyter.Operation) handler {
	return func(x *exchange) error {
		var body struct{ Language, CWD string }
		if err := x.decode(&body); err != nil {
			return err
		}
		request := jupyter.Request{ContextID: x.r.PathValue("id"), Language: body.Language, Dir: body.CWD}
		answer, err := jupyter.Ask(x.r.Context(), holderapi.For(x.backend, x.sandbox.ID), operation, request)
		if err != nil {
			return err
		}
		defer answer.Close()
		return x.reply(http.StatusOK, answer.Value)
	}
}

func execute(x *exchange) error {
	var request jupyter.Request
	if err := x.decode(&request); err != nil {
		return err
	}
	if request.Dir != "" {
		return errkind.Invalid.Errorf("cwd belongs to a context, and not to an execution")
	}
	ctx, err := x.call.Stream(x.r.Context())
	if err != nil {
		return err
	}
	answer, err := jupyter.Ask(ctx, holderapi.For(x.backend, x.sandbox.ID), jupyter.Execute, request)
	if err != nil {
		return err
	}
	defer answer.Close()
	x.set("Content-Type", "application/x-ndjson")
	events := &eventWriter{w: x.w}
	_, _ = events.Write(nil)
	if _, err = io.Copy(events, answer); err == nil {
		return nil
	}
	// A client that loses its connection asks whether the sandbox still runs, and says so.
	if events.isWithinLine || !errors.Is(err, jupyter.Broken) {
		panic(http.ErrAbortHandler)
	}
	_ = json.NewEncoder(events).Encode(map[string]string{
		"type": "error", "name": "UnexpectedEndOfExecution", "value": err.Error(), "traceback": "",
	})
	return nil
}

// eventWriter sends each piece at once.
type eventWriter struct {
	w            http.ResponseWriter
	isWithinLine bool
}

func (e *eventWriter) Write(p []byte) (int, error) {
	if len(p) > 0 {
		e.isWithinLine = p[len(p)-1] != '\n'
	}
	count, err := e.w.Write(p)
	return count, cmp.Or(err, http.NewResponseController(e.w).Flush())
}
