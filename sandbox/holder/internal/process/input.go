package process

import (
	"context"
	"hardened/internal/linux"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"time"

	"golang.org/x/sys/unix"
)

// endOfFile is what Ctrl-D sends.
const endOfFile = 4

// Input returns once the process's stdin or terminal has taken all of the bytes.
func (p *Process) Input(ctx context.Context, data []byte) error {
	if p.child.Input == nil {
		return errkind.Invalid.Errorf("the process %d was started without stdin", p.child.PID)
	}
	select {
	case p.writing <- struct{}{}:
		defer func() { <-p.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if p.ended.Err() != nil {
		return p.endedError()
	}
	err := p.write(ctx, data)
	switch {
	case err == nil:
		return nil
	case p.ended.Err() != nil:
		return p.endedError()
	}
	return errkind.Invalid.Errorf("the stdin of the process %d is closed", p.child.PID)
}

// write gives up when the caller leaves or the process ends.
func (p *Process) write(ctx context.Context, data []byte) error {
	_ = p.child.Input.SetWriteDeadline(time.Time{})
	written := make(chan error, 1)
	go func() {
		_, err := p.child.Input.Write(data)
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
	case <-p.ended.Done():
	}
	_ = p.child.Input.SetWriteDeadline(time.Now())
	return <-written
}

// CloseInput gives the process the end of its stdin. A terminal stays open, and gets Ctrl-D.
func (p *Process) CloseInput(ctx context.Context) error {
	if p.command.Terminal != nil {
		return p.Input(ctx, []byte{endOfFile})
	}
	_ = p.child.Input.Close() // it may be closed already, or empty
	return nil
}

// Resize is for a process that has a terminal.
func (p *Process) Resize(size lasting.Size) error {
	switch {
	case p.command.Terminal == nil:
		return errkind.Invalid.Errorf("the process %d has no terminal", p.child.PID)
	case size.Rows == 0 || size.Columns == 0:
		return errkind.Invalid.Errorf("a terminal needs at least one row and one column")
	}
	resize := func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
	}
	if p.ended.Err() != nil || linux.Control(p.child.Input, resize) != nil {
		return p.endedError()
	}
	return nil
}
