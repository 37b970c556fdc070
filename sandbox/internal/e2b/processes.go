package e2b

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hardened/sandbox/internal/e2b/envd"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"math"
	"slices"
	"strconv"
	"syscall"

	"connectrpc.com/connect"
)

type processStream = connect.ServerStream[envd.ProcessReply]

func (x *exchange) holder() holderapi.Client { return holderapi.For(x.backend, x.sandbox.ID) }

// user is the one that a call of Connect's protocol names. Its password means nothing.
func (x *exchange) user() string {
	name, _, _ := x.r.BasicAuth()
	return name
}

// start takes the call's time limit for the process's, which then holds even if the client has left.
func start(ctx context.Context, x *exchange, in *envd.Start, out *processStream) (err error) {
	asked := in.GetProcess()
	command := lasting.Command{
		Args: append([]string{asked.GetCmd()}, asked.GetArgs()...), Env: asked.GetEnvs(), Dir: asked.GetCwd(),
		User: x.user(), Tag: in.Tag, HasStdin: in.Stdin == nil || *in.Stdin,
	}
	command.TimeoutMS, _ = strconv.ParseInt(x.r.Header.Get("Connect-Timeout-Ms"), 10, 64) // Connect has checked it
	if in.Pty != nil {
		if command.Terminal, err = sizeOf(in.Pty); err != nil {
			return err
		}
	}
	attachment, err := x.holder().Start(ctx, command)
	if err != nil {
		return err
	}
	return follow(ctx, x, attachment, out)
}

func sizeOf(terminal *envd.Terminal) (*lasting.Size, error) {
	rows, columns := terminal.GetSize().GetRows(), terminal.GetSize().GetCols()
	if max(rows, columns) > math.MaxUint16 {
		return nil, errkind.Invalid.Errorf("a terminal has at most %d rows and columns", math.MaxUint16)
	}
	return &lasting.Size{Rows: uint16(rows), Columns: uint16(columns)}, nil
}

func attach(ctx context.Context, x *exchange, in *envd.Target, out *processStream) error {
	pid, err := x.findProcess(ctx, in.Process)
	if err != nil {
		return err
	}
	attachment, err := x.holder().Attach(ctx, pid, holderapi.FromNow)
	if err != nil {
		return err
	}
	return follow(ctx, x, attachment, out)
}

func follow(ctx context.Context, x *exchange, attachment *holderapi.Attachment, out *processStream) error {
	defer attachment.Close()
	reply := func(event *envd.ProcessEvent) *envd.ProcessReply { return &envd.ProcessReply{Event: event} }
	started := &envd.ProcessEvent_Started{Pid: uint32(attachment.Process.PID)}
	if err := out.Send(reply(&envd.ProcessEvent{Start: started})); err != nil {
		return err
	}
	var exit *lasting.Exit
	err := relay(x, out, reply(&envd.ProcessEvent{Keepalive: &envd.Empty{}}), func() (*envd.ProcessReply, error) {
		event, err := attachment.Next()
		if exit = event.Exit; event.Output == nil {
			return nil, err
		}
		return reply(&envd.ProcessEvent{Data: outputOf(*event.Output)}), err
	})
	switch {
	case err != nil:
		return err
	case exit == nil:
		return errors.New("the holder has sent neither output nor an exit")
	case exit.IsTimedOut:
		return context.DeadlineExceeded
	case exit.Code == 128+int(syscall.SIGKILL) && x.isEnding(ctx):
		return errkind.Ended
	}
	return out.Send(reply(&envd.ProcessEvent{End: endOf(*exit)}))
}

// isEnding tells the kill of one process from that of all, which is recorded only later.
func (x *exchange) isEnding(ctx context.Context) bool {
	_, err := x.files("").Stat(ctx, "/")
	return err != nil && x.awaitStop().State == lasting.Ended
}

func outputOf(output lasting.Output) *envd.ProcessEvent_Output {
	switch output.Stream {
	case lasting.Stdout:
		return &envd.ProcessEvent_Output{Stdout: output.Data}
	case lasting.Stderr:
		return &envd.ProcessEvent_Output{Stderr: output.Data}
	default:
		return &envd.ProcessEvent_Output{Pty: output.Data}
	}
}

// endOf has envd's codes and words, which are those of Go's package os.
func endOf(exit lasting.Exit) *envd.ProcessEvent_Ended {
	status := fmt.Sprint("exit status ", exit.Code)
	end := &envd.ProcessEvent_Ended{ExitCode: int32(exit.Code), Exited: true, Status: status}
	if exit.Signal != 0 {
		end = &envd.ProcessEvent_Ended{ExitCode: -1, Status: "signal: " + syscall.Signal(exit.Signal).String()}
	}
	if exit.IsOutOfMemory {
		end.Status += ", for lack of memory"
	}
	if end.ExitCode != 0 {
		end.Error = &end.Status
	}
	return end
}

func (x *exchange) runningProcesses(ctx context.Context) ([]lasting.Process, error) {
	processes, err := x.holder().List(ctx)
	return slices.DeleteFunc(processes, func(p lasting.Process) bool { return p.Exit != nil }), err
}

func (x *exchange) findProcess(ctx context.Context, selector *envd.Selector) (pid int, _ error) {
	if selector.GetPid() != 0 {
		return int(selector.GetPid()), nil
	}
	tag := selector.GetTag()
	if tag == "" {
		return 0, errkind.Invalid.Errorf("the request needs a process's pid or tag")
	}
	processes, err := x.runningProcesses(ctx)
	if err != nil {
		return 0, err
	}
	at := slices.IndexFunc(processes, func(p lasting.Process) bool { return p.Tag == tag })
	if at < 0 {
		return 0, errkind.NotFound.Errorf("no process has the tag %.64q", tag)
	}
	return processes[at].PID, nil
}

// onProcess is a call that does one thing to one process.
func (x *exchange) onProcess(ctx context.Context, which *envd.Selector, do func(pid int) error) (*envd.Empty, error) {
	pid, err := x.findProcess(ctx, which)
	if err == nil {
		err = do(pid)
	}
	return &envd.Empty{}, err
}

func listProcesses(ctx context.Context, x *exchange, _ *envd.Empty) (*envd.Processes, error) {
	processes, err := x.runningProcesses(ctx)
	listed := &envd.Processes{}
	for _, p := range processes {
		command := &envd.Command{Cmd: p.Args[0], Args: p.Args[1:], Envs: p.Env, Cwd: optional(p.Dir)}
		listed.Processes = append(listed.Processes,
			&envd.Processes_Process{Config: command, Pid: uint32(p.PID), Tag: optional(p.Tag)})
	}
	return listed, err
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func resize(ctx context.Context, x *exchange, in *envd.Resize) (*envd.Empty, error) {
	return x.onProcess(ctx, in.Process, func(pid int) error {
		size, err := sizeOf(in.Pty)
		if err != nil || in.Pty == nil {
			return err
		}
		return x.holder().Resize(ctx, pid, *size)
	})
}

func signal(ctx context.Context, x *exchange, in *envd.Kill) (*envd.Empty, error) {
	if in.Signal != envd.Kill_SIGNAL_SIGKILL && in.Signal != envd.Kill_SIGNAL_SIGTERM {
		return nil, errkind.Invalid.Errorf("the signal is SIGNAL_SIGKILL or SIGNAL_SIGTERM")
	}
	return x.onProcess(ctx, in.Process, func(pid int) error { return x.holder().Signal(ctx, pid, int(in.Signal)) })
}

func closeStdin(ctx context.Context, x *exchange, in *envd.Target) (*envd.Empty, error) {
	return x.onProcess(ctx, in.Process, func(pid int) error { return x.holder().CloseInput(ctx, pid) })
}

func sendInput(ctx context.Context, x *exchange, in *envd.Input) (*envd.Empty, error) {
	return x.onProcess(ctx, in.Process, func(pid int) error { return x.holder().Input(ctx, pid, bytesOf(in)) })
}

// bytesOf does not ask which of the two they are for, since a process has only one.
func bytesOf(in *envd.Input) []byte {
	return append(in.GetInput().GetStdin(), in.GetInput().GetPty()...)
}

func streamInput(ctx context.Context, x *exchange, in *connect.ClientStream[envd.InputEvent]) (err error) {
	pid := 0
	for err == nil && in.Receive() {
		switch event := in.Msg(); {
		case event.Start != nil:
			pid, err = x.findProcess(ctx, event.Start.Process)
		case pid == 0:
			err = errkind.Invalid.Errorf("a stream of input must begin by naming its process")
		default:
			err = x.holder().Input(ctx, pid, bytesOf(event.Data))
		}
	}
	return cmp.Or(err, in.Err())
}
