package shim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hardened/internal/children"
	"hardened/runtime"
	"hardened/runtime/shim/internal/streams"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/containerd/containerd/api/events"
	taskapi "github.com/containerd/containerd/api/runtime/task/v3"
	tasktypes "github.com/containerd/containerd/api/types/task"
	"github.com/containerd/errdefs"
	"github.com/opencontainers/runtime-spec/specs-go"
	"google.golang.org/protobuf/types/known/emptypb"
)

// neverRan is the exit code of a failed exec, as from the plain runtime.
const neverRan = 255

// process is a task's first, whose id is empty, or an exec.
type process struct {
	task  *task
	id    string
	names streams.Names
	spec  specs.Process // of an exec

	isStarted atomic.Bool
	// closesInput is kept for an exec whose input ends before it has been spawned.
	closesInput atomic.Bool
	live        atomic.Pointer[spawned] // nil until it has been spawned
	exit        exit
	exited      chan struct{} // closed once exit is set
}

type spawned struct {
	*children.Child
	streams *streams.Streams
}

func (t *task) newProcess(id string, names streams.Names) *process {
	return &process{task: t, id: id, names: names, exited: make(chan struct{})}
}

func (p *process) isFirst() bool { return p.id == "" }

func (p *process) pid() uint32 {
	if live := p.live.Load(); live != nil {
		return uint32(live.PID)
	}
	return 0
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) ending() exit {
	if p.hasExited() {
		return p.exit
	}
	return exit{}
}

// spawn connects a new process to the engine.
func (p *process) spawn(ctx context.Context, start func(stdio [3]*os.File) (runtime.Child, error)) error {
	t := p.task
	stdio, err := streams.Open(ctx, p.names, streams.Owner{Namespace: t.namespace, ID: cmp.Or(p.id, t.id)})
	if err != nil {
		return fmt.Errorf("connect its stdio: %w", err)
	}
	var started runtime.Child
	child, err := t.children.Start(func() (_ int, err error) {
		started, err = start(stdio.Theirs())
		return started.PID, err
	})
	stdio.Carry(started.Terminal)
	if err != nil {
		stdio.Finish()
		stdio.Close(ctx)
		return err
	}
	p.live.Store(&spawned{child, stdio})
	if p.closesInput.Load() {
		stdio.EndInput()
	}
	return nil
}

func (p *process) reap() exit {
	live := p.live.Load()
	e := exit{uint32(live.Wait()), time.Now()}
	// Some clients stop reading at the exit, and would miss why the container was killed.
	if p.isFirst() && e.Code != 0 {
		_ = p.task.container.AwaitVerdict()
	}
	live.streams.Finish()
	return e
}

// report makes an exit known, after any kill for memory that may explain it.
func (p *process) report(e exit) {
	p.task.reportMemoryKills(p, e)
	p.exit = e
	p.task.events.send("exit", &events.TaskExit{
		ContainerID: p.task.id, ID: cmp.Or(p.id, p.task.id), Pid: p.pid(), ExitStatus: e.Code, ExitedAt: e.timestamp(),
	})
	close(p.exited)
}

// setNeverRan is for an exec that will never run.
func (p *process) setNeverRan() {
	p.exit = exit{neverRan, time.Now()}
	close(p.exited)
}

func (p *process) closeStreams(ctx context.Context) {
	if live := p.live.Load(); live != nil {
		live.streams.Close(ctx)
	}
}

func (p *process) signal(signal syscall.Signal) error {
	if live := p.live.Load(); live != nil {
		return live.Signal(signal)
	}
	return fmt.Errorf("process not created: %w", errdefs.ErrFailedPrecondition)
}

func (p *process) start(ctx context.Context, _ *taskapi.StartRequest) (*taskapi.StartResponse, error) {
	t := p.task
	t.stepMu.Lock()
	defer t.stepMu.Unlock()
	var err error
	switch {
	case !p.isStarted.CompareAndSwap(false, true):
		err = fmt.Errorf("cannot start a process twice: %w", errdefs.ErrFailedPrecondition)
	case p.isFirst():
		err = t.start()
		p.isStarted.Store(err == nil)
	default:
		err = t.startExec(ctx, p)
	}
	return &taskapi.StartResponse{Pid: p.pid()}, err
}

func (p *process) state(context.Context, *taskapi.StateRequest) (*taskapi.StateResponse, error) {
	t := p.task
	status := tasktypes.Status_CREATED
	switch {
	case p.hasExited():
		status = tasktypes.Status_STOPPED
	case t.isPaused.Load():
		status = tasktypes.Status_PAUSED
	case p.isStarted.Load():
		status = tasktypes.Status_RUNNING
	}
	e := p.ending()
	return &taskapi.StateResponse{
		ID: cmp.Or(p.id, t.id), Bundle: t.bundle, Pid: p.pid(), Status: status,
		ExitStatus: e.Code, ExitedAt: e.timestamp(),
		Stdin: p.names.Stdin, Stdout: p.names.Stdout, Stderr: p.names.Stderr, Terminal: p.names.IsTerminal,
	}, nil
}

func (p *process) wait(ctx context.Context, _ *taskapi.WaitRequest) (*taskapi.WaitResponse, error) {
	select {
	case <-p.exited:
		return &taskapi.WaitResponse{ExitStatus: p.exit.Code, ExitedAt: p.exit.timestamp()}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// kill has no use for the request's All: the monitor ends whatever outlives a first process.
func (p *process) kill(_ context.Context, request *taskapi.KillRequest) (*emptypb.Empty, error) {
	send := p.signal
	if p.isFirst() {
		send = p.task.signal
	}
	switch err := send(syscall.Signal(request.Signal)); {
	case errors.Is(err, runtime.ErrNotRunning) && request.All:
		return empty, nil
	case errors.Is(err, runtime.ErrNotRunning), errors.Is(err, runtime.ErrNotExist),
		errors.Is(err, os.ErrProcessDone), errors.Is(err, syscall.ESRCH):
		return nil, fmt.Errorf("process already finished: %w", errdefs.ErrNotFound)
	default:
		return empty, err
	}
}

func (p *process) resize(_ context.Context, request *taskapi.ResizePtyRequest) (*emptypb.Empty, error) {
	if live := p.live.Load(); live != nil {
		return empty, live.streams.Resize(uint16(request.Width), uint16(request.Height))
	}
	return empty, nil
}

func (p *process) closeInput(context.Context, *taskapi.CloseIORequest) (*emptypb.Empty, error) {
	p.closesInput.Store(true)
	if live := p.live.Load(); live != nil {
		live.streams.EndInput()
	}
	return empty, nil
}
