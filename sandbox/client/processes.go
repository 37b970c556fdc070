package client

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
)

const (
	// FromNow is the offset that leaves out all that a process has printed so far.
	FromNow = -1
	// maxInput is the service's bound for one request.
	maxInput = 1 << 20
)

func (l *Lasting) withUser(command Command) Command {
	command.User = cmp.Or(command.User, l.user)
	return command
}

// Run waits for a command's end, and returns the last 1 MiB of each stream, byte for byte. No exit is an error.
// If the context ends, the process runs on, so give it a TimeoutMS.
func (l *Lasting) Run(ctx context.Context, command Command) (CommandResult, error) {
	return l.RunWithInput(ctx, command, nil)
}

// RunWithInput is Run with up to 1 MiB of stdin.
func (l *Lasting) RunWithInput(ctx context.Context, command Command, input []byte) (CommandResult, error) {
	request := struct {
		Command
		Input []byte `json:"input_base64,omitempty"`
	}{l.withUser(command), input}
	result, err := ask[CommandResult](ctx, l.client, l.path("/exec"), request)
	result.Stdout = cmp.Or(string(result.StdoutBytes), result.Stdout)
	result.Stderr = cmp.Or(string(result.StderrBytes), result.Stderr)
	return result, err
}

// Background starts a process, and does not follow it.
func (l *Lasting) Background(ctx context.Context, command Command) (Process, error) {
	return ask[Process](ctx, l.client, l.path("/processes"), l.withUser(command))
}

// Start starts a process, and follows it from its first byte. The context bounds the attachment, not the process.
func (l *Lasting) Start(ctx context.Context, command Command) (*Attachment, error) {
	stream, err := l.client.post(ctx, l.path("/processes"), l.withUser(command), streamType)
	if err != nil {
		return nil, err
	}
	return attachmentOf(stream, 0)
}

// Attach follows a process, also one that has lately ended, from an offset of its output or from [FromNow].
func (l *Lasting) Attach(ctx context.Context, pid int, offset int64) (*Attachment, error) {
	stream, err := l.client.open(ctx, http.MethodGet, l.process(pid, fmt.Sprint("output?offset=", offset)), nil, nil)
	if err != nil {
		return nil, err
	}
	return attachmentOf(stream, offset)
}

// Processes lists those that callers have started, also those that have lately ended.
func (l *Lasting) Processes(ctx context.Context) ([]Process, error) {
	answer, err := call[struct{ Processes []Process }](ctx, l.client, http.MethodGet, l.path("/processes"))
	return answer.Processes, err
}

func (l *Lasting) process(pid int, rest string) string {
	return l.path(fmt.Sprintf("/processes/%d/%s", pid, rest))
}

// Input returns once the process's stdin or terminal has taken all of the bytes.
func (l *Lasting) Input(ctx context.Context, pid int, data []byte) error {
	route := l.process(pid, "input")
	for chunk := range slices.Chunk(data, maxInput) {
		err := discard(l.client.open(ctx, http.MethodPost, route, bytesHeader, bytes.NewReader(chunk)))
		if err != nil {
			return err
		}
	}
	return nil
}

// CloseInput gives a process the end of its stdin.
func (l *Lasting) CloseInput(ctx context.Context, pid int) error {
	return discard(l.client.open(ctx, http.MethodDelete, l.process(pid, "input"), nil, nil))
}

// Signal is for a process and its process group, or with SIGKILL its session. The number is Linux's.
func (l *Lasting) Signal(ctx context.Context, pid, signal int) error {
	return discard(l.client.post(ctx, l.process(pid, "signal"), map[string]int{"signal": signal}, jsonType))
}

// Resize is for a process that has a terminal.
func (l *Lasting) Resize(ctx context.Context, pid int, size Size) error {
	return discard(l.client.post(ctx, l.process(pid, "resize"), size, jsonType))
}

// Attachment follows a process, which waits while that is open and not read. Closing it leaves the process running.
type Attachment struct {
	Process
	// Offset is where to attach again for the rest of the output.
	Offset int64
	// Lost counts the bytes so far that were asked for, and that the sandbox no longer had.
	Lost int64
	lines
}

func attachmentOf(stream io.ReadCloser, offset int64) (*Attachment, error) {
	a := &Attachment{Offset: offset, lines: linesOf(stream)}
	first, err := a.next(func(l line) bool { return l.Process != nil })
	if err != nil {
		_ = a.Close()
		return nil, err
	}
	a.Process = *first.Process
	return a, nil
}

// Next waits for an event. There is none after the exit.
func (a *Attachment) Next() (Event, error) {
	next, err := a.next(func(l line) bool { return l.Output != nil || l.Exit != nil })
	switch {
	case next.Exit != nil:
		a.Exit = next.Exit
		_, _ = io.Copy(io.Discard, a.body) // so that the connection can be used again
	case next.Output != nil:
		if a.Offset != FromNow {
			a.Lost += max(next.Output.Offset-a.Offset, 0)
		}
		a.Offset = next.Output.Offset + int64(len(next.Output.Data))
	}
	return next.Event, err
}

// Wait copies the output until the exit, and closes the attachment. A terminal's output goes to stdout.
func (a *Attachment) Wait(stdout, stderr io.Writer) (Exit, error) {
	defer a.Close()
	for {
		event, err := a.Next()
		switch {
		case err != nil:
		case event.Exit != nil:
			return *event.Exit, nil
		case event.Output.Stream == Stderr:
			_, err = stderr.Write(event.Output.Data)
		default:
			_, err = stdout.Write(event.Output.Data)
		}
		if err != nil {
			return Exit{}, err
		}
	}
}
