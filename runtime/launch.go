package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/environ"
	"hardened/internal/node/monitorapi"
	"hardened/runtime/internal/allowlist"
	"hardened/runtime/internal/launcher"
	"hardened/runtime/internal/stdio"
	"io"
	"net"
	"slices"
	"syscall"
	"time"
)

// Command is a process for a [Parked] container. Its stack may grow to the memory limit.
type Command struct {
	Args []string
	// Env is added to the template's.
	Env []string
	// Stdin may be nil, and may still be in a Read when the command has ended.
	// The two writers are called concurrently.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Timeout, unless it is zero, ends the command and not the container.
	Timeout time.Duration
	// IsLast makes the command's verdict the container's, and ends that.
	IsLast bool
}

// Launch runs a command in a container that has been taken, as an exec would.
// When it ends, or the context does, all that it started is killed. The report has the command's verdict
// and the container's usage. If the container has ended instead, the error is [ErrNotRunning].
func (p *Parked) Launch(ctx context.Context, command Command) (record.Report, error) {
	if p.started == nil || len(command.Args) == 0 {
		return record.Report{}, errors.New("a launch needs a command, and a container that has been taken")
	}
	pipes, err := stdio.NewPipes(p.uid, p.gid, p.container.saved.Terms.HasRelay())
	if err != nil {
		return record.Report{}, err
	}
	defer pipes.Close()
	if err := p.start(command, pipes); err != nil {
		return record.Report{}, err
	}
	drain := pipes.Carry(command.Stdin, command.Stdout, command.Stderr)
	reply, overran, isAlive := p.await(ctx, command.Timeout)
	drain(ctx)
	if !isAlive {
		return record.Report{}, ErrNotRunning
	}
	if reply.Failure != 0 {
		_, _ = fmt.Fprintf(command.Stderr, "hardened: cannot run %q: %v\n", command.Args[0], reply.Failure)
	}
	request := p.container.request(monitorapi.Return)
	request.Return = &monitorapi.Returned{Status: reply.Status, Overran: overran, IsLast: command.IsLast}
	response, err := p.ask(request)
	if err != nil {
		return record.Report{}, err
	}
	return response.Reports[0], nil
}

func (p *Parked) start(command Command, pipes *stdio.Pipes) error {
	c := p.container
	process := p.template
	process.Args = command.Args
	process.Env = slices.Concat(process.Env, command.Env)
	plan, err := c.decideExec(&process, nil, p.node, false)
	if err != nil {
		return err
	}
	encoded, err := launcher.Command{
		Program: cmp.Or(plan.program, plan.process.Args[0]),
		Args:    plan.process.Args,
		Env:     environ.Compact(plan.process.Env),
		Stack:   c.saved.Terms.Limits.Memory,
	}.Encode()
	if err != nil {
		return err
	}
	if err := p.started(); err != nil {
		return p.orEnded(err)
	}
	request := plan.request
	request.Operation = monitorapi.Launch
	request.Files = pipes.ForRelay
	response, err := p.ask(request)
	if err != nil {
		return err
	}
	defer response.Files.Close()
	rulesets, err := allowlist.Layers(c.saved.Terms.Task, response.Files, request.Scope)
	if err != nil {
		return err
	}
	err = p.conn.Send(encoded, pipes.ForCommand, rulesets)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, net.ErrClosed) {
		return ErrNotRunning
	}
	return err
}

// await returns the time limit too, if it ran out.
func (p *Parked) await(
	ctx context.Context, timeout time.Duration,
) (reply launcher.Reply, overran time.Duration, isAlive bool) {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	select {
	case reply, isAlive = <-p.conn.Replies:
		return reply, 0, isAlive
	case <-expired:
		overran = timeout
	case <-ctx.Done():
	}
	p.conn.Interrupt()
	reply, isAlive = <-p.conn.Replies
	return reply, overran, isAlive
}

func (p *Parked) ask(request monitorapi.Request) (monitorapi.Response, error) {
	response, err := requestAdmission(request)
	return response, p.orEnded(err)
}

// orEnded returns [ErrNotRunning] if the monitor says that the container has ended, or is being killed.
// The caller then waits for that end. So we end the launcher ourselves in time, in case no monitor does.
func (p *Parked) orEnded(err error) error {
	if errors.Is(err, monitorapi.ErrUnknownContainer) || errors.Is(err, ErrNotRunning) {
		time.AfterFunc(killTimeout, p.conn.Close)
		return ErrNotRunning
	}
	return err
}
