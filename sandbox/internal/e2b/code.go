package e2b

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/jupyter"
	"hardened/sandbox/internal/ports"
	"io"
	"net"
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

func (x *exchange) isForCode() bool {
	return x.r.Header.Get(portHeader) == codePort && x.r.Header.Get(apiKeyHeader) == ""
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
		answer, err := jupyter.Ask(x.r.Context(), x.holder(), operation, request)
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
	answer, err := jupyter.Ask(ctx, x.holderUntilStop(), jupyter.Execute, request)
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
	name, err := x.explainExecution(err)
	if name == "" || events.isWithinLine {
		panic(http.ErrAbortHandler)
	}
	_ = json.NewEncoder(events).Encode(map[string]string{
		"type": "error", "name": name, "value": err.Error(), "traceback": "",
	})
	return nil
}

// explainExecution names the error in which an execution ends. Without a name the connection is to be cut,
// upon which a client asks whether the sandbox still runs, and throws that it was killed or has timed out.
func (x *exchange) explainExecution(err error) (name string, _ error) {
	if x.mayHaveStopped(err) {
		sandbox := x.awaitStop()
		isPlanned := sandbox.End != nil && !sandbox.End.HasFiles
		if why := checkRunning(sandbox); why != nil && !isPlanned {
			return "SandboxNotRunningError", why
		}
	} else if errors.Is(err, jupyter.Broken) {
		return "UnexpectedEndOfExecution", err
	}
	return "", err
}

// holderUntilStop passes on nothing once the service is stopping, so that this interrupts no execution.
func (x *exchange) holderUntilStop() holderapi.Client {
	return holderapi.Client{Dial: func(ctx context.Context) (net.Conn, error) {
		// The request's own context ends in the same way when its client leaves.
		server, _ := x.r.Context().Value(http.ServerContextKey).(*http.Server)
		if server != nil && server.BaseContext != nil && server.BaseContext(nil).Err() != nil {
			return nil, context.Canceled
		}
		return x.holder().Dial(ctx)
	}}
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
