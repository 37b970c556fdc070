package api

import (
	"bytes"
	"hardened/sandbox"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/mcptools"
	"io"
	"net/http"
)

func describeService(w http.ResponseWriter, _ *http.Request, visit *access.Visit) error {
	menu, err := visit.Menu()
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, menu)
}

func run(w http.ResponseWriter, r *http.Request, visit *access.Visit) error {
	request, err := decode[sandbox.RunRequest](r)
	if err != nil {
		return err
	}
	return replyWithResult(w, r, func(progress sandbox.Progress) (sandbox.Result, error) {
		return visit.Run(r.Context(), request, progress)
	})
}

func listRuns(w http.ResponseWriter, _ *http.Request, visit *access.Visit) error {
	return reply(w, http.StatusOK, map[string]any{"runs": visit.Runs()})
}

func createSandbox(w http.ResponseWriter, r *http.Request, visit *access.Visit) error {
	confinement, err := decode[sandbox.Confinement](r)
	if err != nil {
		return err
	}
	box, err := visit.Create(r.Context(), confinement)
	if err != nil {
		return err
	}
	return reply(w, http.StatusCreated, box)
}

func listSandboxes(w http.ResponseWriter, _ *http.Request, visit *access.Visit) error {
	return reply(w, http.StatusOK, map[string]any{"sandboxes": visit.Sandboxes()})
}

func describeSandbox(w http.ResponseWriter, r *http.Request, visit *access.Visit) error {
	box, err := visit.Sandbox(r.PathValue("id"))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, box)
}

func destroySandbox(w http.ResponseWriter, r *http.Request, visit *access.Visit) error {
	if err := visit.Destroy(r.PathValue("id")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func execute(w http.ResponseWriter, r *http.Request, visit *access.Visit) error {
	request, err := decode[sandbox.ExecRequest](r)
	if err != nil {
		return err
	}
	return replyWithResult(w, r, func(progress sandbox.Progress) (sandbox.Result, error) {
		return visit.Exec(r.Context(), r.PathValue("id"), request, progress)
	})
}

func putFile(w http.ResponseWriter, r *http.Request, visit *access.Visit) error {
	content, err := readBody(r, sandbox.MaxFileSize)
	if err != nil {
		return err
	}
	if err := visit.PutFile(r.PathValue("id"), r.URL.Query().Get("path"), content); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func getFile(w http.ResponseWriter, r *http.Request, visit *access.Visit) error {
	content, err := visit.GetFile(r.PathValue("id"), r.URL.Query().Get("path"))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment")
	_, _ = w.Write(content)
	return nil
}

func (a *api) describeNode(w http.ResponseWriter, r *http.Request, visit *access.Visit) error {
	if visit.Caller.Role != access.Operator {
		return refuse(http.StatusForbidden, "only an operator's token sees the node")
	}
	state, err := a.node.State(r.Context())
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, state)
}

func callTool(w http.ResponseWriter, r *http.Request, visit *access.Visit) error {
	message, err := readObject(r) // and so no batch, which would be many requests for the price of one
	if err != nil {
		return err
	}
	r.Body = io.NopCloser(bytes.NewReader(message))
	mcptools.Serve(w, r, visit)
	return nil
}
