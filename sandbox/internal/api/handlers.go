package api

import (
	"hardened/sandbox"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/mcptools"
	"hardened/sandbox/internal/node"
	"hardened/sandbox/internal/spool"
	"net/http"
)

func (x *exchange) id() string   { return x.r.PathValue("id") }
func (x *exchange) path() string { return x.r.URL.Query().Get("path") }

func describeService(x *exchange) error { return x.reply(x.call.Catalogue()) }
func describeSandbox(x *exchange) error { return x.reply(x.call.Sandbox(x.id())) }
func destroySandbox(x *exchange) error  { return x.acknowledge(x.call.Destroy(x.id())) }
func listRuns(x *exchange) error        { return x.reply(map[string]any{"runs": x.call.Runs()}, nil) }

func listSandboxes(x *exchange) error {
	return x.reply(map[string]any{"sandboxes": x.call.Sandboxes()}, nil)
}

func run(x *exchange) error {
	request, err := readObject(x.r, decode[sandbox.RunRequest])
	if err != nil {
		return err
	}
	return x.replyWithResult(func(progress sandbox.Progress) (sandbox.Result, error) {
		return x.call.Run(x.r.Context(), request, progress)
	})
}

func createSandbox(x *exchange) error {
	confinement, err := readObject(x.r, decode[sandbox.Confinement])
	if err != nil {
		return err
	}
	x.status = http.StatusCreated
	return x.reply(x.call.Create(x.r.Context(), confinement))
}

func execute(x *exchange) error {
	request, err := readObject(x.r, decode[sandbox.ExecRequest])
	if err != nil {
		return err
	}
	return x.replyWithResult(func(progress sandbox.Progress) (sandbox.Result, error) {
		return x.call.Exec(x.r.Context(), x.id(), request, progress)
	})
}

func putFile(x *exchange) error {
	return x.acknowledge(withBody(x.r, sandbox.MaxFileSize, func(content *spool.Buffer) error {
		return x.call.PutFile(x.id(), x.path(), content)
	}))
}

func getFile(x *exchange) error {
	var content spool.Buffer
	defer content.Close()
	if err := x.call.CopyFile(&content, x.id(), x.path()); err != nil {
		return err
	}
	x.set("Content-Type", "application/octet-stream")
	x.set("Content-Disposition", "attachment")
	x.send(&content)
	return nil
}

func (a *api) describeNode(x *exchange) error { return x.reply(a.quotas.Node.State(x.r.Context())) }
func (a *api) listWaiting(x *exchange) error  { return x.reply(a.quotas.Node.Waiting(x.r.Context())) }

func (a *api) answering(isAllow bool) handler {
	return func(x *exchange) error {
		answer, err := readObject(x.r, decode[node.Answer])
		if err != nil {
			return err
		}
		decision := node.Decision{Answer: answer, IsAllow: isAllow, Operator: x.call.Caller.Name}
		return x.reply(a.quotas.Node.Decide(x.r.Context(), decision))
	}
}

func callTool(x *exchange) error { return x.serveMCP(mcptools.Decode) }

func (a *api) callLastingTool(x *exchange) error {
	portOf := mcptools.PortOf(func(id string, port uint16) (lasting.Port, error) { return a.portOf(x, id, port) })
	return x.serveMCP(portOf.DecodeLasting)
}

func (x *exchange) serveMCP(decode func([]byte) (mcptools.Message, error)) error {
	// This takes no batch, which would be many requests for the price of one.
	message, err := readObject(x.r, decode)
	if err != nil {
		return err
	}
	response := &spooledResponse{exchange: x}
	defer response.body.Close()
	message.Serve(response, x.r, x.call)
	if response.err == nil {
		x.send(&response.body)
	}
	return response.err
}
