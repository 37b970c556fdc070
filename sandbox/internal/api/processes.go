package api

import (
	"cmp"
	"hardened/sandbox/internal/collect"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"io"
	"math"
	"net/http"
	"strings"
	"unicode/utf8"
)

// keptOutput is for each stream of a result.
const keptOutput = 1 << 20

type (
	waitedCommand struct {
		lasting.Command
		Input      string `json:"input,omitempty"`
		InputBytes []byte `json:"input_base64,omitempty"`
	}
	signalRequest struct {
		Signal int `json:"signal"`
	}
)

var errLongInput = errkind.TooLarge.Errorf("one request may have at most %d MiB of input", collect.MaxInput>>20)

func (x *exchange) holder() holderapi.Client { return holderapi.For(x.call.Lasting(), x.id()) }

// ofProcess is for the routes that have a pid.
func ofProcess(handle handler) handler {
	return func(x *exchange) error {
		pid, err := number("pid", x.r.PathValue("pid"), 1, math.MaxInt32)
		if err != nil {
			return err
		}
		x.pid = int(pid)
		return handle(x)
	}
}

func listProcesses(x *exchange) error {
	processes, err := x.holder().List(x.r.Context())
	if err != nil {
		return err
	}
	return replyWithLongList(x, "processes", processes, textOf)
}

func textOf(p lasting.Process) int {
	size := len(p.Dir) + len(p.Tag)
	for _, argument := range p.Args {
		size += len(argument)
	}
	for name, value := range p.Env {
		size += len(name) + len(value)
	}
	return size
}

func startProcess(x *exchange, command lasting.Command) error {
	if strings.Contains(x.r.Header.Get("Accept"), streamType) {
		return x.streamWith(nil, func(x *exchange) error {
			return x.followProcess(x.holder().Start(x.r.Context(), command))
		})
	}
	attachment, err := x.holder().Start(x.r.Context(), command)
	if err != nil {
		return err
	}
	_ = attachment.Close()
	x.status = http.StatusCreated
	return x.reply(attachment.Process, nil)
}

func attach(x *exchange) error {
	offset, err := number("offset", cmp.Or(x.r.URL.Query().Get("offset"), "0"), holderapi.FromNow, math.MaxInt64)
	if err != nil {
		return err
	}
	return x.followProcess(x.holder().Attach(x.r.Context(), x.pid, offset))
}

func (x *exchange) followProcess(attachment *holderapi.Attachment, err error) error {
	if err != nil {
		return err
	}
	defer attachment.Close()
	defer x.waitForReader()()
	x.follow(lastingEvent{Process: &attachment.Process}, func() (lastingEvent, error) {
		event, err := attachment.Next()
		return lastingEvent{Event: event}, err
	})
	return nil
}

func waitForCommand(x *exchange, request waitedCommand) error {
	input := append([]byte(request.Input), request.InputBytes...)
	switch {
	case len(input) > collect.MaxInput:
		return errLongInput
	case request.Input != "" && len(request.InputBytes) > 0:
		return errkind.Invalid.Errorf("give either input or input_base64")
	}
	command := request.Command
	command.HasStdin = command.HasStdin || len(input) > 0
	return x.streamWith(input, func(x *exchange) error { return x.runToEnd(command, input) })
}

func (x *exchange) runToEnd(command lasting.Command, input []byte) error {
	attachment, err := x.holder().Start(x.r.Context(), command)
	if err != nil {
		return err
	}
	defer attachment.Close()
	if len(input) > 0 {
		go collect.Feed(x.r.Context(), x.holder(), attachment.Process.PID, input)
	}
	output := collect.New(keptOutput, 0, x.call.Hold)
	if err := output.Read(attachment); err != nil {
		return err
	}
	result := lasting.Result{PID: attachment.Process.PID, Exit: *output.Exit}
	result.Stdout, result.StdoutBytes, result.StdoutOmitted = exactly(output.Stdout)
	result.Stderr, result.StderrBytes, result.StderrOmitted = exactly(output.Stderr)
	return x.replyOfSize(result, int64(len(result.Stdout)+len(result.Stderr)))
}

func exactly(tail collect.Tail) (text string, repeated []byte, omitted int64) {
	kept, omitted := tail.End()
	if utf8.Valid(kept) {
		return string(kept), nil, omitted
	}
	return string(kept), kept, omitted
}

// sendInput reads the whole body first, so that the sender's time does not run while the process reads nothing.
func sendInput(x *exchange) error {
	input, err := io.ReadAll(io.LimitReader(bodyReader{x.r.Body}, collect.MaxInput+1))
	if err != nil {
		return err
	}
	if len(input) > collect.MaxInput {
		return errLongInput
	}
	return x.streamWith(input, func(x *exchange) error {
		return x.acknowledge(x.holder().Input(x.r.Context(), x.pid, input))
	})
}

func closeInput(x *exchange) error { return x.acknowledge(x.holder().CloseInput(x.r.Context(), x.pid)) }

func sendSignal(x *exchange, request signalRequest) error {
	if request.Signal < 1 || request.Signal > collect.MaxSignal {
		return errkind.Invalid.Errorf("the signal must be a number from 1 to %d, such as 15", collect.MaxSignal)
	}
	return x.acknowledge(x.holder().Signal(x.r.Context(), x.pid, request.Signal))
}

func resize(x *exchange, size lasting.Size) error {
	return x.acknowledge(x.holder().Resize(x.r.Context(), x.pid, size))
}
