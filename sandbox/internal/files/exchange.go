package files

import (
	"bufio"
	"cmp"
	"context"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/wire"
	"sync"
	"time"
)

// pingTime is how long a kept server has to show that it still works.
const pingTime = time.Second

// exchange is one request and its answer. Its connection is closed when its context ends.
type exchange struct {
	conn    *connection
	ctx     context.Context
	stop    func() bool
	request Request
	ended   sync.Once
}

func (c Client) begin(ctx context.Context, request Request) (*exchange, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return send(ctx, conn, request)
}

func (c Client) connect(ctx context.Context) (*connection, error) {
	if idle.has(c.address) {
		// The connection may have been made for another owner, or before a pause.
		sandbox, err := c.backend.Get(ctx, c.address.id)
		if err != nil {
			return nil, err
		}
		if sandbox.State == lasting.Running {
			if conn := idle.take(c.address); conn != nil && ping(ctx, conn) {
				return conn, nil
			}
		}
	}
	conn, err := holderapi.For(c.backend, c.address.id).OpenFiles(ctx, c.address.user)
	if err != nil {
		return nil, err
	}
	return &connection{Conn: conn, in: bufio.NewReader(conn), address: c.address, started: time.Now()}, nil
}

// ping closes a connection that does not work.
func ping(ctx context.Context, conn *connection) bool {
	ctx, cancel := context.WithTimeout(ctx, pingTime)
	defer cancel()
	x, err := send(ctx, conn, Request{Operation: Ping})
	if err != nil {
		return false
	}
	if reply, _, err := x.read(); err != nil || reply != (Reply{}) {
		x.abort()
		return false
	}
	return x.stop()
}

func send(ctx context.Context, conn *connection, request Request) (*exchange, error) {
	x := &exchange{conn: conn, ctx: ctx, request: request, stop: context.AfterFunc(ctx, func() { _ = conn.Close() })}
	if err := wire.Write(conn.Conn, request, nil); err != nil {
		x.abort()
		return nil, x.lost()
	}
	return x, nil
}

func (x *exchange) lost() error {
	const text = "the connection to the sandbox's file server was lost; if the sandbox has ended, its record says why"
	return cmp.Or(context.Cause(x.ctx), errkind.Ended.Errorf(text))
}

// read returns a reply's failure as an error too.
func (x *exchange) read() (reply Reply, data []byte, err error) {
	data, err = wire.ReadUpTo(x.conn, &reply, ChunkSize)
	switch {
	case err == nil && reply.Failure != nil:
		return reply, nil, reply.Failure.errorFor(x.request)
	case err == nil:
		return reply, data, nil
	case x.conn.isLost:
		return Reply{}, nil, x.lost()
	default:
		return Reply{}, nil, errNonsense
	}
}

// finish keeps the connection for another call, once all of the answer has been read.
func (x *exchange) finish() {
	x.ended.Do(func() {
		if x.stop() {
			idle.put(x.conn)
		}
	})
}

// abort does nothing after finish.
func (x *exchange) abort() {
	x.ended.Do(func() {
		x.stop()
		_ = x.conn.Close()
	})
}

// open sends a request, and takes the first reply. That has a file, if the operation gives one.
func (c Client) open(ctx context.Context, request Request) (*exchange, lasting.File, error) {
	x, err := c.begin(ctx, request)
	if err != nil {
		return nil, lasting.File{}, err
	}
	reply, _, err := x.read()
	switch {
	case reply.Failure != nil:
		x.finish()
	case err != nil:
	case request.Operation == Write || request.Operation == Remove:
		return x, lasting.File{}, nil
	case accept(reply.File):
		return x, *reply.File, nil
	default:
		err = errNonsense
	}
	x.abort()
	return nil, lasting.File{}, err
}

func (c Client) call(ctx context.Context, request Request) (lasting.File, error) {
	x, file, err := c.open(ctx, request)
	if err == nil {
		x.finish()
	}
	return file, err
}
