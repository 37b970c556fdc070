package monitor

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/container"
	"hardened/internal/linux"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"net"
	"slices"
)

// handler performs a request on the node, or on one container.
type handler[Target any] func(Target, monitorapi.Request) (monitorapi.Response, error)

var nodeHandlers = map[monitorapi.Operation]handler[*container.Node]{
	monitorapi.Register:     acknowledged((*container.Node).Register),
	monitorapi.AwaitEnd:     acknowledged((*container.Node).AwaitEnd),
	monitorapi.Delete:       acknowledged((*container.Node).Delete),
	monitorapi.RefuseCreate: acknowledged((*container.Node).RecordRefusal),
	monitorapi.RefuseExec:   acknowledged((*container.Node).RecordRefusal),
	monitorapi.RefuseUpdate: acknowledged((*container.Node).RecordRefusal),
	monitorapi.ChangeEgress: (*container.Node).ChangeEgress,
	monitorapi.DenyEgress:   (*container.Node).ChangeEgress,
	monitorapi.NoteCall:     acknowledged((*container.Node).NoteCall),
	monitorapi.List:         list,
}

var containerHandlers = map[monitorapi.Operation]handler[*container.Container]{
	monitorapi.Start:    acknowledged((*container.Container).Start),
	monitorapi.Pause:    acknowledged((*container.Container).Change),
	monitorapi.Resume:   acknowledged((*container.Container).Change),
	monitorapi.Update:   acknowledged((*container.Container).Change),
	monitorapi.Relay:    acknowledged((*container.Container).Relay),
	monitorapi.Withdraw: acknowledged((*container.Container).Withdraw),
	monitorapi.Kill:     acknowledged((*container.Container).Kill),
	monitorapi.Exec:     (*container.Container).Exec,
	monitorapi.Launch:   (*container.Container).Launch,
	monitorapi.Return:   (*container.Container).Return,
}

// steps are the operations that a caller takes to have failed if it gets no answer.
var steps = []monitorapi.Operation{
	monitorapi.Start, monitorapi.Exec, monitorapi.Launch, monitorapi.Pause, monitorapi.Resume, monitorapi.Update,
	monitorapi.ChangeEgress, monitorapi.DenyEgress,
}

// acknowledged is for an operation whose response is empty.
func acknowledged[Target any](perform func(Target, monitorapi.Request) error) handler[Target] {
	return func(target Target, request monitorapi.Request) (monitorapi.Response, error) {
		return monitorapi.Response{}, perform(target, request)
	}
}

func list(node *container.Node, request monitorapi.Request) (monitorapi.Response, error) {
	return monitorapi.Response{Reports: node.Reports(request.Query)}, nil
}

func answer(node *container.Node, conn *net.UnixConn) error {
	var request monitorapi.Request
	if err := monitorapi.Receive(conn, &request, &request.Files); err != nil {
		return err
	}
	defer request.Files.Close()
	if slices.Contains(steps, request.Operation) && linux.HasHungUp(conn) {
		return fmt.Errorf("a %s is not performed, since its caller has stopped waiting", request.Operation)
	}
	response, err := perform(node, request.Clipped())
	if err != nil {
		response = monitorapi.Failure(err)
	}
	return monitorapi.Send(conn, response, response.Files)
}

func perform(node *container.Node, request monitorapi.Request) (response monitorapi.Response, err error) {
	if err := request.CheckSupported(); err != nil {
		return response, err
	}
	if handle := nodeHandlers[request.Operation]; handle != nil {
		return handle(node, request)
	}
	c := node.Find(request.Token)
	if c == nil {
		return response, monitorapi.ErrUnknownContainer
	}
	handle := containerHandlers[request.Operation]
	if handle == nil {
		return response, fmt.Errorf("unknown operation %q", request.Operation)
	}
	response, err = handle(c, request)
	if _, isRefusal := errors.AsType[*policy.Refusal](err); err != nil && !isRefusal && !c.IsRunning() {
		err = monitorapi.EndedError(err.Error())
	}
	return response, err
}
