package holder

import (
	"cmp"
	"context"
	"hardened/internal/linux"
	"hardened/sandbox/holder/internal/process"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/wire"
	"io"
	"net"

	"golang.org/x/sys/unix"
)

func reply(conn io.Writer, described *lasting.Process, err error) error {
	return wire.Write(conn, holderapi.Reply{Process: described, Failure: wire.FailureOf(err)}, nil)
}

// serve answers one request. Its sender may be the front, which is not trusted beyond this sandbox.
func (s *server) serve(conn *net.UnixConn) {
	var request holderapi.Request
	data, err := wire.Read(conn, &request)
	if err != nil {
		err = errkind.Invalid.Errorf("read the request: %w", err)
	} else {
		err = s.perform(conn, request, data)
	}
	if err != nil {
		_ = reply(conn, nil, errkind.Classify(err))
	}
}

// perform has answered, unless it returns an error.
func (s *server) perform(conn *net.UnixConn, request holderapi.Request, data []byte) error {
	switch request.Operation {
	case holderapi.Start:
		reader, err := s.processes.Start(*cmp.Or(request.Command, &lasting.Command{}))
		if err == nil {
			follow(conn, reader)
		}
		return err
	case holderapi.List:
		for _, described := range s.processes.List() {
			_ = reply(conn, &described, nil)
		}
		return reply(conn, nil, nil)
	case holderapi.OpenFiles:
		return s.serveFiles(conn, request.User)
	case holderapi.Attach, holderapi.Input, holderapi.CloseInput, holderapi.Signal, holderapi.Resize:
		found, err := s.processes.Find(request.PID)
		if err != nil {
			return err
		}
		return performOn(found, conn, request, data)
	}
	return errkind.Invalid.Errorf("this sandbox's holder knows no operation %.64q", request.Operation)
}

func performOn(p *process.Process, conn *net.UnixConn, request holderapi.Request, data []byte) (err error) {
	switch request.Operation {
	case holderapi.Input:
		err = p.Input(whileOpen(conn), data)
	case holderapi.CloseInput:
		err = p.CloseInput(whileOpen(conn))
	case holderapi.Signal:
		err = p.Signal(request.Signal)
	case holderapi.Resize:
		err = p.Resize(request.Size)
	default:
		reader, err := p.Attach(request.Offset)
		if err == nil {
			follow(conn, reader)
		}
		return err
	}
	if err != nil {
		return err
	}
	return reply(conn, nil, nil)
}

// whileOpen returns a context that ends when either side closes the connection.
func whileOpen(conn *net.UnixConn) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_ = linux.Await(conn, unix.POLLRDHUP)
	}()
	return ctx
}

// follow sends a process's events, until its exit or until the client leaves.
func follow(conn *net.UnixConn, reader *process.Reader) {
	defer reader.Close()
	ctx := whileOpen(conn)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // ends a write that waits
	for err := reply(conn, new(reader.Describe()), nil); err == nil; {
		var event lasting.Event
		if event, err = reader.Next(ctx); err != nil {
			return
		}
		if event.Exit != nil {
			if wire.Write(conn, event, nil) == nil {
				reader.ConfirmExit()
			}
			return
		}
		data := event.Output.Data
		event.Output.Data = nil
		err = wire.Write(conn, event, data)
	}
}
