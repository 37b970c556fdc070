package mcptools

import (
	"cmp"
	"context"
	"errors"
	"hardened/internal/plaintext"
	"hardened/sandbox/internal/collect"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"math"
	"strings"
	"syscall"
	"time"
)

const (
	defaultWaitMS = 20_000
	mostWaitMS    = 600_000
	// leastWait is for the output that is there already.
	leastWait = 100 * time.Millisecond
	// inputTime is how long a process has to take its input, besides wait_ms.
	inputTime    = 5 * time.Second
	shownCommand = 200
)

var errStillRunning = errors.New("the process is still running")

type (
	// turn is one call's dealings with a process: it types, and then waits.
	turn struct {
		target
		Input  string `json:"input,omitempty"`
		WaitMS *int64 `json:"wait_ms,omitempty"`
		bound
	}
	startInput struct {
		turn
		Script      string            `json:"script,omitempty"`
		Command     []string          `json:"command,omitempty"`
		User        string            `json:"user,omitempty"`
		Dir         string            `json:"cwd,omitempty"`
		Env         map[string]string `json:"env,omitempty"`
		KeepsStdin  bool              `json:"keep_stdin,omitempty"`
		HasTerminal bool              `json:"terminal,omitempty"`
		KillAfterMS int64             `json:"kill_after_ms,omitempty"`
	}
	processInput struct {
		turn
		PID         int   `json:"pid"`
		Offset      int64 `json:"offset,omitempty"`
		ClosesStdin bool  `json:"close_stdin,omitempty"`
		Signal      int   `json:"signal,omitempty"`
	}
	progress struct {
		PID           int           `json:"pid"`
		IsRunning     bool          `json:"running,omitempty"`
		Exit          *lasting.Exit `json:"exit,omitempty"`
		StdoutOmitted int64         `json:"stdout_bytes_omitted,omitempty"`
		Stdout        string        `json:"stdout"`
		StderrOmitted int64         `json:"stderr_bytes_omitted,omitempty"`
		Stderr        string        `json:"stderr,omitempty"`
		Lost          int64         `json:"earlier_bytes_no_longer_kept,omitempty"`
		NextOffset    int64         `json:"next_offset"`
		Note          string        `json:"note,omitempty"`
		denials
	}
)

func (t turn) waitMS() int64 { return *cmp.Or(t.WaitMS, new(int64(defaultWaitMS))) }

func (t turn) check() error {
	return cmp.Or(t.bound.check(), within("wait_ms", t.waitMS(), 0, mostWaitMS),
		within("the length of input", int64(len(t.Input)), 0, collect.MaxInput))
}

func (in startInput) command() (lasting.Command, error) {
	command := lasting.Command{
		Args: in.Command, Env: in.Env, User: in.User, Dir: in.Dir, TimeoutMS: in.KillAfterMS,
		HasStdin: in.KeepsStdin || in.Input != "",
	}
	if (in.Script == "") == (len(in.Command) == 0) {
		return command, errkind.Invalid.Errorf("give either script or command")
	}
	if in.Script != "" {
		command.Args = []string{"bash", "-lc", in.Script}
	}
	if in.HasTerminal {
		command.Terminal = &lasting.Size{Rows: 40, Columns: 120}
	}
	return command, nil
}

func startProcess(x *exchange, in startInput) (progress, error) {
	command, err := in.command()
	if err := cmp.Or(err, in.check()); err != nil {
		return progress{}, err
	}
	command.Tag = x.tagNow(in.ID)
	rest := processInput{turn: in.turn, ClosesStdin: in.Input != "" && !in.KeepsStdin && !in.HasTerminal}
	return x.follow(rest, func(ctx context.Context) (*holderapi.Attachment, error) {
		holder := holderapi.For(x.Lasting(), in.ID)
		attachment, err := holder.Start(ctx, command)
		if in.Script == "" || !errors.Is(err, errkind.Invalid) {
			return attachment, err
		}
		// The image may have no bash. If something else is wrong, this fails as that did.
		command.Args[0] = "sh"
		return holder.Start(ctx, command)
	})
}

func useProcess(x *exchange, in processInput) (progress, error) {
	err := cmp.Or(in.check(), within("offset", in.Offset, 0, math.MaxInt64),
		within("signal", int64(in.Signal), 0, collect.MaxSignal))
	if err != nil {
		return progress{}, err
	}
	return x.follow(in, func(ctx context.Context) (*holderapi.Attachment, error) {
		return holderapi.For(x.Lasting(), in.ID).Attach(ctx, in.PID, in.Offset)
	})
}

// follow reads while it types, since a process may take no input until its output has been read.
func (x *exchange) follow(
	in processInput, attach func(context.Context) (*holderapi.Attachment, error),
) (progress, error) {
	ctx, err := x.Stream(x.ctx)
	if err == nil {
		err = x.Hold(len(in.Input))
	}
	if err != nil {
		return progress{}, err
	}
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	attachment, err := attach(reading)
	if err != nil {
		return progress{}, err
	}
	defer attachment.Close()
	in.PID = attachment.Process.PID
	before := attachment.Process.Tag
	if !strings.HasPrefix(before, tagPrefix) { // no tool has started it
		before = x.tagNow(in.ID)
	}
	sent := make(chan error, 1)
	go func() {
		waited := time.After(time.Duration(in.waitMS()) * time.Millisecond)
		sent <- in.send(ctx, holderapi.For(x.Lasting(), in.ID))
		time.Sleep(leastWait)
		select {
		case <-waited:
			stop(errStillRunning)
		case <-reading.Done():
		}
	}()
	output := collect.New(int(in.bytes()), in.Offset, x.Hold)
	if err := output.Read(attachment); err != nil && !errors.Is(err, errStillRunning) {
		return progress{}, cmp.Or(x.end(in.ID), err)
	}
	out := progressOf(in.PID, output)
	if err := <-sent; err != nil && out.IsRunning {
		out.Note = err.Error()
	}
	if out.Exit != nil && out.Exit.Signal == int(syscall.SIGKILL) {
		if end := x.end(in.ID); end != nil {
			out.Note = end.Error()
		}
	}
	after, _ := x.Lasting().Report(x.ctx, in.ID) // the output matters more
	out.denials = deniedSince(before, after)
	return out, nil
}

func (in processInput) send(ctx context.Context, holder holderapi.Client) error {
	timeout := inputTime + time.Duration(in.waitMS())*time.Millisecond
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errors.New("the process has not read all of the input"))
	defer cancel()
	err := holder.Input(ctx, in.PID, []byte(in.Input))
	if err == nil && in.ClosesStdin {
		err = holder.CloseInput(ctx, in.PID)
	}
	if err == nil && in.Signal != 0 {
		err = holder.Signal(ctx, in.PID, in.Signal)
	}
	return err
}

func progressOf(pid int, output *collect.Output) progress {
	stdout, stdoutOmitted := output.Stdout.End()
	stderr, stderrOmitted := output.Stderr.End()
	return progress{
		PID: pid, IsRunning: output.Exit == nil, Exit: output.Exit, Lost: output.Lost, NextOffset: output.Offset,
		Stdout: string(stdout), StdoutOmitted: stdoutOmitted, Stderr: string(stderr), StderrOmitted: stderrOmitted,
	}
}

// end is nil unless the sandbox is known to have ended.
func (x *exchange) end(id string) error {
	// Its processes end first. A use of it waits for an end that is under way, and a description does not.
	_, _ = holderapi.For(x.Lasting(), id).List(x.ctx)
	sandbox, _ := x.Lasting().Get(x.ctx, id)
	if sandbox.End == nil {
		return nil
	}
	why := strings.TrimSpace(sandbox.End.Reason + "\n" + sandbox.End.Hint)
	return errkind.Ended.Errorf("the sandbox has ended: %s", why)
}

type process struct {
	PID     int           `json:"pid"`
	Command string        `json:"command"`
	Exit    *lasting.Exit `json:"exit,omitempty"`
}

// summarise leaves out those that have ended before any that runs.
func summarise(all []lasting.Process) (kept []process, omitted int) {
	var ended, running []process
	for _, p := range all {
		command := strings.TrimPrefix(plaintext.ShellWords(p.Args...), "-- ")
		summary := process{p.PID, plaintext.Clip(command, shownCommand), p.Exit}
		if p.Exit == nil {
			running = append(running, summary)
		} else {
			ended = append(ended, summary)
		}
	}
	return latest(append(ended, running...))
}
