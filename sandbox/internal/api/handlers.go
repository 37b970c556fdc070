package api

import (
	"hardened/sandbox"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/mcptools"
	"hardened/sandbox/internal/spool"
	"net/http"
)

func describeService(w http.ResponseWriter, r *http.Request, call *access.Request) error {
	catalogue, err := call.Catalogue()
	if err != nil {
		return err
	}
	return reply(w, r, http.StatusOK, catalogue)
}

func run(w http.ResponseWriter, r *http.Request, call *access.Request) error {
	request, err := readObject(r, decode[sandbox.RunRequest])
	if err != nil {
		return err
	}
	return replyWithResult(w, r, func(progress sandbox.Progress) (sandbox.Result, error) {
		return call.Run(r.Context(), request, progress)
	})
}

func listRuns(w http.ResponseWriter, r *http.Request, call *access.Request) error {
	return reply(w, r, http.StatusOK, map[string]any{"runs": call.Runs()})
}

func createSandbox(w http.ResponseWriter, r *http.Request, call *access.Request) error {
	confinement, err := readObject(r, decode[sandbox.Confinement])
	if err != nil {
		return err
	}
	described, err := call.Create(r.Context(), confinement)
	if err != nil {
		return err
	}
	return reply(w, r, http.StatusCreated, described)
}

func listSandboxes(w http.ResponseWriter, r *http.Request, call *access.Request) error {
	return reply(w, r, http.StatusOK, map[string]any{"sandboxes": call.Sandboxes()})
}

func describeSandbox(w http.ResponseWriter, r *http.Request, call *access.Request) error {
	described, err := call.Sandbox(r.PathValue("id"))
	if err != nil {
		return err
	}
	return reply(w, r, http.StatusOK, described)
}

func destroySandbox(w http.ResponseWriter, r *http.Request, call *access.Request) error {
	if err := call.Destroy(r.PathValue("id")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func execute(w http.ResponseWriter, r *http.Request, call *access.Request) error {
	request, err := readObject(r, decode[sandbox.ExecRequest])
	if err != nil {
		return err
	}
	return replyWithResult(w, r, func(progress sandbox.Progress) (sandbox.Result, error) {
		return call.Exec(r.Context(), r.PathValue("id"), request, progress)
	})
}

func putFile(w http.ResponseWriter, r *http.Request, call *access.Request) error {
	err := withBody(r, sandbox.MaxFileSize, func(content *spool.Buffer) error {
		return call.PutFile(r.PathValue("id"), r.URL.Query().Get("path"), content)
	})
	if err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func getFile(w http.ResponseWriter, r *http.Request, call *access.Request) error {
	var content spool.Buffer
	defer content.Close()
	if err := call.CopyFile(&content, r.PathValue("id"), r.URL.Query().Get("path")); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment")
	send(w, http.StatusOK, &content)
	return nil
}

func (a *api) describeNode(w http.ResponseWriter, r *http.Request, call *access.Request) error {
	if call.Caller.Role != access.Operator {
		return refuse(http.StatusForbidden, "only an operator's token sees the node")
	}
	state, err := a.node.State(r.Context())
	if err != nil {
		return err
	}
	return reply(w, r, http.StatusOK, state)
}

func callTool(w http.ResponseWriter, r *http.Request, call *access.Request) error {
	message, err := readObject(r, mcptools.Decode) // and so no batch, which would be many requests for the price of one
	if err != nil {
		return err
	}
	response := &spooledResponse{header: w.Header(), status: http.StatusOK}
	defer response.body.Close()
	message.Serve(response, r, call)
	if response.err != nil {
		return response.err
	}
	send(w, response.status, &response.body)
	return nil
}
