package frontapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hardened/internal/fdpass"
	"hardened/sandbox"
	"hardened/sandbox/internal/wire"
	"net"

	"golang.org/x/sys/unix"
)

// Client calls the process that is root.
type Client struct{ Control *net.UnixConn }

func (c Client) connect() (*net.UnixConn, error) {
	ours, theirs, err := fdpass.SocketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	if err := fdpass.Send(c.Control, []byte{0}, theirs); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	return ours, nil
}

func (k call[In, Out]) do(ctx context.Context, c Client, in In) (Out, error) {
	return k.follow(ctx, c, in, sandbox.Progress{})
}

func (k call[In, Out]) follow(ctx context.Context, c Client, in In, progress sandbox.Progress) (out Out, _ error) {
	conn, err := c.connect()
	if err != nil {
		return out, fmt.Errorf("call the service's root process: %w", err)
	}
	defer conn.Close()
	return k.over(ctx, conn, in, progress)
}

// borrow is for a call that lends a descriptor. Root keeps its own until the caller closes the connection.
func (k call[In, Out]) borrow(ctx context.Context, c Client, in In) (fd int, _ *net.UnixConn, _ error) {
	conn, err := c.connect()
	if err != nil {
		return 0, nil, fmt.Errorf("call the service's root process: %w", err)
	}
	var fds []int
	if _, err = k.over(ctx, conn, in, sandbox.Progress{}); err == nil {
		_, fds, err = fdpass.Receive(conn, make([]byte, 1))
	}
	if len(fds) != 1 {
		_ = conn.Close()
		return 0, nil, cmp.Or(err, errors.New("the service's root process has sent no descriptor"))
	}
	return fds[0], conn, nil
}

// over waits for the answer even to a call that is cancelled, so that what the call held is free when it returns.
func (k call[In, Out]) over(
	ctx context.Context, conn *net.UnixConn, in In, progress sandbox.Progress,
) (out Out, _ error) {
	defer context.AfterFunc(ctx, func() { _ = conn.CloseWrite() })()
	err := send(conn, toRoot, k.name, &in)
	if errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET) {
		err = nil // root has refused the call unread, and its answer says why
	}
	for isOver := false; err == nil && !isOver; {
		isOver, err = readAnswer(conn, progress, &out)
	}
	if err != nil {
		return out, cmp.Or(context.Cause(ctx), err)
	}
	return out, nil
}

func readAnswer(conn net.Conn, progress sandbox.Progress, result any) (isOver bool, _ error) {
	var h head
	data, err := wire.Read(conn, &h)
	if err != nil {
		return true, fmt.Errorf("the service's root process has not answered: %s", err.Error()) // never io.EOF
	}
	switch h.Kind {
	case outputKind:
		progress.Output(h.Stream, data)
		return false, nil
	case stageKind:
		var stage sandbox.Stage
		if err = receive(conn, toFront, h, &stage); err == nil {
			progress.Stage(stage)
		}
		return false, err
	case failureKind:
		var failure wire.Failure
		return true, cmp.Or[error](receive(conn, toFront, h, &failure), &failure)
	}
	return true, receive(conn, toFront, h, result)
}
