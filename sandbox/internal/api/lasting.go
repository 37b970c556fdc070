package api

import (
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/ports"
	"math"
	"net/http"
	"strconv"
	"time"
)

type (
	timeoutRequest struct {
		TimeoutMS int64 `json:"timeout_ms"`
	}
	snapshotRequest struct {
		Name string `json:"name,omitempty"`
	}
)

// taking gives a handler its request's JSON.
func taking[Request any](handle func(*exchange, Request) error) handler {
	return func(x *exchange) error {
		request, err := readObject(x.r, decode[Request])
		if err != nil {
			return err
		}
		return handle(x, request)
	}
}

// listed names a list, which is never null.
func listed[Item any](name string, items []Item) map[string][]Item {
	return map[string][]Item{name: append([]Item{}, items...)}
}

// replyWithLongList is for items whose text a sandbox or a caller chooses, and which is thus encoded in turn.
func replyWithLongList[Item any](x *exchange, name string, items []Item, sizeOf func(Item) int) error {
	const fieldsSize = 200
	size := 0
	for _, item := range items {
		size += fieldsSize + sizeOf(item)
	}
	return x.replyOfSize(listed(name, items), int64(size))
}

// number parses a part of the path or of the query.
func number(name, text string, least, most int64) (int64, error) {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil || value < least || value > most {
		const format = "the %s must be a number from %d to %d, and not %.32q"
		return 0, errkind.Invalid.Errorf(format, name, least, most, text)
	}
	return value, nil
}

func describeLasting(x *exchange) error { return x.reply(x.call.Lasting().Get(x.r.Context(), x.id())) }

func pause(x *exchange) error { return x.reply(x.call.Lasting().Pause(x.r.Context(), x.id())) }

func resume(x *exchange) error { return x.reply(x.call.Lasting().Resume(x.r.Context(), x.id())) }

func kill(x *exchange) error { return x.acknowledge(x.call.Lasting().Kill(x.r.Context(), x.id())) }

func createLasting(x *exchange, spec lasting.Spec) error {
	x.status = http.StatusCreated
	return x.reply(x.call.Lasting().Create(x.r.Context(), spec))
}

func listLasting(x *exchange) error {
	sandboxes, err := x.call.Lasting().List(x.r.Context())
	return x.reply(listed("sandboxes", sandboxes), err)
}

func listTemplates(x *exchange) error {
	templates, err := x.call.Lasting().Templates(x.r.Context())
	return x.reply(listed("templates", templates), err)
}

func listSamples(x *exchange) error {
	samples, err := x.call.Lasting().Samples(x.r.Context(), x.id())
	return x.reply(listed("samples", samples), err)
}

func report(x *exchange) error {
	report, err := x.call.Lasting().Report(x.r.Context(), x.id())
	report.Changes = nil
	report.Behaviour = nil
	return x.reply(report, err)
}

func setTimeout(x *exchange, request timeoutRequest) error {
	if request.TimeoutMS <= 0 || request.TimeoutMS > math.MaxInt64/int64(time.Millisecond) {
		return errkind.Invalid.Errorf("timeout_ms of %d is no length of time", request.TimeoutMS)
	}
	timeout := time.Duration(request.TimeoutMS) * time.Millisecond
	return x.reply(x.call.Lasting().SetTimeout(x.r.Context(), x.id(), timeout))
}

func takeSnapshot(x *exchange, request snapshotRequest) error {
	x.status = http.StatusCreated
	return x.reply(x.call.Lasting().Snapshot(x.r.Context(), x.id(), request.Name))
}

func listSnapshots(x *exchange) error {
	snapshots, err := x.call.Lasting().Snapshots(x.r.Context())
	return x.reply(listed("snapshots", snapshots), err)
}

func removeSnapshot(x *exchange) error {
	return x.acknowledge(x.call.Lasting().RemoveSnapshot(x.r.Context(), x.id()))
}

func (a *api) describePort(x *exchange) error {
	port, err := number("port", x.r.PathValue("port"), 1, math.MaxUint16)
	if err != nil {
		return err
	}
	return x.reply(a.portOf(x, x.id(), uint16(port)))
}

func (a *api) portOf(x *exchange, id string, port uint16) (lasting.Port, error) {
	sandbox, err := x.call.Lasting().Get(x.r.Context(), id)
	if err != nil {
		return lasting.Port{}, err
	}
	address, err := a.ports.URL(x.r, sandbox.ID, port)
	if err != nil {
		return lasting.Port{}, err
	}
	token, err := x.call.SandboxToken(sandbox, access.Ports)
	return lasting.Port{URL: address, Token: token, Link: address + "/?" + ports.TokenParameter + "=" + token}, err
}
