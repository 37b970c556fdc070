package holderapi

import (
	"cmp"
	"context"
	"errors"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/wire"
	"net"
	"slices"
)

// Client calls one sandbox's holder. An unknown process is [errkind.NotFound].
type Client struct {
	Dial func(context.Context) (net.Conn, error)
	// isPaused, if set, tells why a connection was lost. A pause on expiry closes them all.
	isPaused func(context.Context) bool
}

// For returns the client of one of a backend's sandboxes.
func For(backend lasting.Backend, id string) Client {
	return Client{
		Dial: func(ctx context.Context) (net.Conn, error) { return backend.Dial(ctx, id, lasting.HolderPort) },
		isPaused: func(ctx context.Context) bool {
			sandbox, _ := backend.Get(ctx, id)
			return sandbox.State == lasting.Paused
		},
	}
}

// exchange is a connection whose request has been granted. It is closed when its context ends.
type exchange struct {
	net.Conn
	client Client
	ctx    context.Context
	stop   func() bool
	reply  Reply
}

func (c Client) open(ctx context.Context, request Request, data []byte) (*exchange, error) {
	conn, err := c.Dial(ctx)
	if err != nil {
		return nil, err
	}
	x := &exchange{Conn: conn, client: c, ctx: ctx}
	x.stop = context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = wire.Write(conn, request, data)
	if _, isOfSocket := errors.AsType[*net.OpError](err); err == nil || isOfSocket { // a refusal may have come first
		_, err = x.read(&x.reply)
	}
	if err = cmp.Or(err, x.reply.Failure.Err()); err != nil {
		_ = x.Close()
		return nil, err
	}
	return x, nil
}

func (x *exchange) read(value any) ([]byte, error) {
	data, err := wire.Read(x.Conn, value)
	switch {
	case err == nil:
		return data, nil
	case x.ctx.Err() != nil:
		return nil, context.Cause(x.ctx)
	case x.client.isPaused != nil && x.client.isPaused(x.ctx):
		return nil, errkind.Ended.Errorf("the sandbox has been paused; resume it, and attach again")
	}
	return nil, errkind.Ended.Errorf("the connection to the sandbox was lost")
}

func (x *exchange) Close() error {
	x.stop()
	return x.Conn.Close()
}

func (c Client) call(ctx context.Context, request Request, data []byte) error {
	x, err := c.open(ctx, request, data)
	if err != nil {
		return err
	}
	return x.Close()
}

// Attachment follows a process. While it is open and not read, the process waits, as at a full pipe.
// Closing it leaves the process running.
type Attachment struct {
	Process lasting.Process
	x       *exchange
}

// Start starts a process, and attaches before its first byte. The context bounds the attachment, not the process.
func (c Client) Start(ctx context.Context, command lasting.Command) (*Attachment, error) {
	if err := CheckCommand(command); err != nil {
		return nil, err
	}
	return c.attach(ctx, Request{Operation: Start, Command: &command})
}

// Attach follows a process, also one that has lately ended, from an offset of its output or from [FromNow].
func (c Client) Attach(ctx context.Context, pid int, offset int64) (*Attachment, error) {
	return c.attach(ctx, Request{Operation: Attach, PID: pid, Offset: offset})
}

func (c Client) attach(ctx context.Context, request Request) (*Attachment, error) {
	x, err := c.open(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	return &Attachment{*x.reply.Process, x}, nil
}

// Next waits for an event. There is none after the exit.
func (a *Attachment) Next() (event lasting.Event, _ error) {
	data, err := a.x.read(&event)
	if event.Output != nil {
		event.Output.Data = data
	}
	return event, err
}

// Close detaches.
func (a *Attachment) Close() error { return a.x.Close() }

// List has those that run and those that have lately ended, the oldest first.
func (c Client) List(ctx context.Context) ([]lasting.Process, error) {
	x, err := c.open(ctx, Request{Operation: List}, nil)
	if err != nil {
		return nil, err
	}
	defer x.Close()
	processes := []lasting.Process{}
	for x.reply.Process != nil && err == nil {
		processes = append(processes, *x.reply.Process)
		x.reply = Reply{}
		_, err = x.read(&x.reply)
	}
	return processes, err
}

// Input returns once the process's stdin or terminal has taken all of the bytes.
func (c Client) Input(ctx context.Context, pid int, data []byte) error {
	for chunk := range slices.Chunk(data, wire.MaxPart) {
		if err := c.call(ctx, Request{Operation: Input, PID: pid}, chunk); err != nil {
			return err
		}
	}
	return nil
}

// CloseInput gives a process the end of its stdin.
func (c Client) CloseInput(ctx context.Context, pid int) error {
	return c.call(ctx, Request{Operation: CloseInput, PID: pid}, nil)
}

// Signal is for a process and its process group, or with SIGKILL its session.
func (c Client) Signal(ctx context.Context, pid, signal int) error {
	return c.call(ctx, Request{Operation: Signal, PID: pid, Signal: signal}, nil)
}

// Resize is for a process that has a terminal.
func (c Client) Resize(ctx context.Context, pid int, size lasting.Size) error {
	return c.call(ctx, Request{Operation: Resize, PID: pid, Size: size}, nil)
}

// OpenFiles starts a file server in the sandbox, as a user and in that user's home. It ends with the connection,
// which outlives the context.
func (c Client) OpenFiles(ctx context.Context, user string) (net.Conn, error) {
	x, err := c.open(ctx, Request{Operation: OpenFiles, User: user}, nil)
	if err != nil {
		return nil, err
	}
	x.stop()
	return x.Conn, nil
}
