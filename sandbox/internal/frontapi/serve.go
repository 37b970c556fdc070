package frontapi

import (
	"context"
	"errors"
	"fmt"
	"hardened/internal/fdpass"
	"hardened/sandbox"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/wire"
	"io"
	"net"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
)

const (
	// callsEach has room for a request's connection to a sandbox, its two spool files and one more call.
	callsEach = 4
	// spareCalls are for operators, who have no quota of requests, and for tokens.
	spareCalls = 1024
)

// mostCalls also bounds the spool files and connections that are lent, since each is a call until it is closed.
func (r Root) mostCalls() int {
	return callsEach*(r.Quota.AllRequests()+r.Quota.AllStreams()) + spareCalls
}

// Serve answers calls until the front's end of the control socket is closed, and then cancels and awaits the rest.
func (r Root) Serve(control *net.UnixConn) {
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	places := make(chan struct{}, r.mostCalls())
	for {
		_, fds, err := fdpass.Receive(control, make([]byte, 1))
		if _, isOfSocket := errors.AsType[*net.OpError](err); isOfSocket {
			return
		}
		if len(fds) != 1 { // there was no room for it here, so its call fails
			fdpass.CloseAll(fds)
			continue
		}
		conn, err := fdpass.UnixConn(fds[0])
		if err != nil {
			continue
		}
		select {
		case places <- struct{}{}:
			calls.Go(func() {
				defer func() { <-places }()
				r.answer(ctx, conn)
			})
		default:
			refuse(conn, errkind.Busy.Errorf("the service has %d calls under way, and takes no more", cap(places)))
		}
	}
}

// refuse waits only for a socket that the front has filled by itself.
func refuse(conn *net.UnixConn, why error) {
	defer conn.Close()
	_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
	_ = send(conn, toFront, failureKind, wire.FailureOf(why))
}

// exchange is one call, as root sees it.
type exchange struct {
	Root
	conn   *net.UnixConn
	ctx    context.Context
	cancel context.CancelFunc
	// lent goes to the front after the result, and stays open here until the front ends the call.
	lent io.Closer
}

func (r Root) answer(ctx context.Context, conn *net.UnixConn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	x := &exchange{Root: r, conn: conn}
	x.ctx, x.cancel = context.WithCancel(ctx)
	defer x.cancel()
	result, err := x.carryOut()
	if err != nil {
		_ = send(conn, toFront, failureKind, wire.FailureOf(err))
		return
	}
	_ = send(conn, toFront, resultKind, result)
	if x.lent != nil {
		defer x.lent.Close()
		if sendDescriptor(conn, x.lent) == nil {
			<-x.ctx.Done()
		}
	}
}

// carryOut keeps a bug in one call from ending all the others, as an HTTP server does.
func (x *exchange) carryOut() (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			logrus.Errorf("a call has failed: %v\n%s", cause, debug.Stack())
			err = errors.New("the service has failed; its log says why")
		}
	}()
	var h head
	if _, err := wire.Read(x.conn, &h); err != nil {
		return nil, err
	}
	do := table[h.Kind]
	if do == nil {
		return nil, fmt.Errorf("there is no call %.64q", h.Kind)
	}
	return do(x, h)
}

// awaitCancel is for after the arguments, which are all that the front sends.
func (x *exchange) awaitCancel() {
	_, _ = x.conn.Read(make([]byte, 1))
	x.cancel()
}

// lend takes a file or a connection. The front then moves its bytes with no copy through this process.
func (x *exchange) lend(lent io.Closer, err error) error {
	if err == nil {
		x.lent = lent
	}
	return err
}

func sendDescriptor(conn *net.UnixConn, of any) error {
	holder, hasOne := of.(syscall.Conn)
	if !hasOne {
		return fmt.Errorf("a %T has no descriptor", of)
	}
	raw, err := holder.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) { err = fdpass.SendDescriptors(conn, []byte{0}, []int{int(fd)}) })
	return errors.Join(controlErr, err)
}

// progress need not report a failed write: the front has then left, which cancels the call.
func (x *exchange) progress(w wanted) (p sandbox.Progress) {
	if w.Stages {
		p.Stage = func(stage sandbox.Stage) { _ = send(x.conn, toFront, stageKind, stage) }
	}
	if w.Output {
		p.Output = func(stream sandbox.Stream, chunk []byte) { _, _ = output{x.conn, stream}.Write(chunk) }
	}
	return p
}

// output sends what is written to it as progress.
type output struct {
	conn   net.Conn
	stream sandbox.Stream
}

func (o output) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, wire.MaxPart) {
		if err := wire.Write(o.conn, head{Kind: outputKind, Stream: o.stream}, chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
