package shim

import (
	"context"
	"errors"
	"hardened/hooks/record"
	"hardened/runtime/internal/host"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/containerd/containerd/v2/pkg/shim"
	"github.com/containerd/errdefs/pkg/errgrpc"
	"github.com/containerd/ttrpc"
)

const (
	// idleTime is how long after its work the shim gives memory back. Collecting sooner would only slow a start.
	idleTime = 2 * time.Second
	// lastAnswerTimeout lets the answer to Shutdown reach containerd, which then hangs up.
	lastAnswerTimeout = time.Second
	// firstTaskTimeout ends a server whose start was killed before containerd learnt its address.
	firstTaskTimeout = 30 * time.Second
)

func (in invocation) serve(address string, why func(string) (record.Report, error)) error {
	host.ExpectMigration()
	socket := os.NewFile(listenerFD, "listener")
	listener, err := net.FileListener(socket)
	if err = errors.Join(err, socket.Close()); err != nil {
		return err
	}
	// The log is a pipe with no reader while containerd restarts.
	// To ignore the signal would pass that on to containers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	publisher, err := shim.NewPublisher(os.Getenv("TTRPC_ADDRESS"))
	if err != nil {
		return err
	}
	server, err := ttrpc.NewServer(ttrpc.WithServerHandshaker(ttrpc.UnixSocketRequireSameUser()))
	if err != nil {
		return err
	}
	s := &service{
		invocation: in,
		events:     newEvents(in.context(), publisher),
		why:        why,
		tasks:      map[string]*task{},
		abandoned:  map[string]bool{},
		idle:       time.AfterFunc(idleTime, debug.FreeOSMemory),
	}
	ctx, shutDown := context.WithCancel(in.context())
	s.shutDown = func() {
		_ = shim.RemoveSocket(address)
		shutDown()
	}
	time.AfterFunc(firstTaskTimeout, func() { _, _ = s.shutdown(ctx, nil) })
	// The two versions have the same messages. containerd 1 knows only the first.
	for _, name := range []string{"containerd.task.v2.Task", "containerd.task.v3.Task"} {
		server.RegisterService(name, &ttrpc.ServiceDesc{Methods: s.methods()})
	}
	go func() {
		_ = server.Serve(context.WithoutCancel(ctx), listener)
		shutDown()
	}()
	<-ctx.Done()
	s.events.flush()
	time.Sleep(lastAnswerTimeout)
	return nil
}

func (s *service) methods() map[string]ttrpc.Method {
	return map[string]ttrpc.Method{
		"Create":     method(s.create),
		"Connect":    method(s.connect),
		"Shutdown":   method(s.shutdown),
		"Delete":     method(s.delete),
		"Exec":       onTask(s, (*task).addExec),
		"Pause":      onTask(s, (*task).pause),
		"Resume":     onTask(s, (*task).resume),
		"Update":     onTask(s, (*task).update),
		"Pids":       onTask(s, (*task).pids),
		"Stats":      onTask(s, (*task).stats),
		"Checkpoint": onTask(s, (*task).checkpoint),
		"Start":      onProcess(s, (*process).start),
		"State":      onProcess(s, (*process).state),
		"Wait":       onProcess(s, (*process).wait),
		"Kill":       onProcess(s, (*process).kill),
		"ResizePty":  onProcess(s, (*process).resize),
		"CloseIO":    onProcess(s, (*process).closeInput),
	}
}

func method[Request, Response any](serve func(context.Context, *Request) (Response, error)) ttrpc.Method {
	return func(ctx context.Context, unmarshal func(any) error) (any, error) {
		var request Request
		if err := unmarshal(&request); err != nil {
			return nil, err
		}
		response, err := serve(ctx, &request)
		return response, errgrpc.ToGRPC(err)
	}
}

func onTask[Request, Response any, Pointer interface {
	*Request
	GetID() string
}](s *service, serve func(*task, Pointer) (Response, error)) ttrpc.Method {
	return method(func(_ context.Context, request *Request) (none Response, err error) {
		t, err := s.find(Pointer(request).GetID())
		if err != nil {
			return none, err
		}
		return serve(t, request)
	})
}

func onProcess[Request, Response any, Pointer interface {
	*Request
	GetID() string
	GetExecID() string
}](s *service, serve func(*process, context.Context, Pointer) (Response, error)) ttrpc.Method {
	return method(func(ctx context.Context, request *Request) (none Response, err error) {
		p, err := s.findProcess(Pointer(request).GetID(), Pointer(request).GetExecID())
		if err != nil {
			return none, err
		}
		return serve(p, ctx, request)
	})
}
