package stdio

import (
	"context"
	"hardened/internal/node/monitorapi"
	"io"
	"os"
	"sync"
)

// Pipes are the stdio of a command that a launcher starts.
type Pipes struct {
	ForCommand [3]*os.File
	// ForRelay is empty unless the output goes through one.
	ForRelay monitorapi.Files

	ours [3]*os.File
}

// NewPipes gives the command's ends to its user, uid and gid on the host, who can then open them again as /dev/stdin.
func NewPipes(uid, gid int, hasRelay bool) (_ *Pipes, err error) {
	p := &Pipes{ForRelay: monitorapi.Files{}}
	for i := range p.ours {
		if i == 0 {
			p.ForCommand[i], p.ours[i], err = os.Pipe()
		} else {
			p.ours[i], p.ForCommand[i], err = os.Pipe()
		}
		if err == nil && i > 0 && hasRelay {
			p.ForCommand[i], err = divert(p.ForRelay, i-1, p.ForCommand[i])
		}
		if err == nil {
			err = p.ForCommand[i].Chown(uid, gid)
		}
		if err != nil {
			p.Close()
			return nil, err
		}
	}
	return p, nil
}

// Carry is called once the other ends have been passed on.
// The function that it returns waits for the last of the output, or drops it with the context.
func (p *Pipes) Carry(stdin io.Reader, stdout, stderr io.Writer) (drain func(context.Context)) {
	p.closeTheirs()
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
		defer context.AfterFunc(ctx, func() { closeAll(p.ours[1:]) })()
		output.Wait()
	}
}

// Close closes whatever is still open.
func (p *Pipes) Close() {
	p.closeTheirs()
	closeAll(p.ours[:])
}

func (p *Pipes) closeTheirs() {
	p.ForRelay.Close()
	closeAll(p.ForCommand[:])
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
