package stdio

import (
	"context"
	"errors"
	"hardened/internal/node/monitorapi"
	"hardened/internal/undo"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Pipes are the stdio of a command that a launcher starts.
type Pipes struct {
	ForCommand [3]*os.File
	// ForRelay is empty unless the output goes through one.
	ForRelay monitorapi.Files

	ours             [3]*os.File
	passedOn, stayed undo.Stack
}

// NewPipes gives the command's ends to its user, uid and gid on the host, who can then open them again as /dev/stdin.
func NewPipes(uid, gid int, hasRelay bool) (_ *Pipes, err error) {
	p := &Pipes{ForRelay: monitorapi.Files{}}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	for i := range p.ours {
		if p.ours[i], p.ForCommand[i], err = p.pipe(i == 0); err != nil {
			return nil, err
		}
		if i > 0 && hasRelay {
			stream := monitorapi.OutputFiles[i-1]
			p.ForRelay[stream.To] = p.ForCommand[i]
			if p.ForRelay[stream.From], p.ForCommand[i], err = blockingPipe(); err != nil {
				return nil, err
			}
			p.passedOn.Push(closing(p.ForRelay[stream.From]))
			p.passedOn.Push(closing(p.ForCommand[i]))
		}
		if err := p.ForCommand[i].Chown(uid, gid); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Pipes) pipe(isInput bool) (ours, theirs *os.File, err error) {
	if ours, theirs, err = os.Pipe(); err != nil {
		return nil, nil, err
	}
	if isInput {
		ours, theirs = theirs, ours
	}
	p.stayed.Push(closing(ours))
	p.passedOn.Push(closing(theirs))
	return ours, theirs, nil
}

// blockingPipe is for two other processes, and so stays out of our poller.
func blockingPipe() (from, into *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	return os.NewFile(uintptr(ends[0]), "from"), os.NewFile(uintptr(ends[1]), "into"), nil
}

// Carry is called once the other ends have been passed on. The function that it returns waits for the last of the output, or drops it with the context.
func (p *Pipes) Carry(stdin io.Reader, stdout, stderr io.Writer) (drain func(context.Context)) {
	p.passedOn.Run()
	go func() {
		if stdin != nil {
			_, _ = io.Copy(p.ours[0], stdin)
		}
		_ = p.ours[0].Close()
	}()
	var output sync.WaitGroup
	output.Go(func() { _, _ = io.Copy(stdout, p.ours[1]) })
	output.Go(func() { _, _ = io.Copy(stderr, p.ours[2]) })
	return func(ctx context.Context) {
		defer context.AfterFunc(ctx, func() { _ = errors.Join(p.ours[1].Close(), p.ours[2].Close()) })()
		output.Wait()
	}
}

// Close closes whatever is still open.
func (p *Pipes) Close() {
	p.passedOn.Run()
	p.stayed.Run()
}
