package shim

import (
	"context"
	"encoding/json"
	"fmt"
	"hardened/runtime"
	"hardened/runtime/internal/host"
	"hardened/runtime/shim/internal/streams"
	"os"

	"github.com/containerd/containerd/api/events"
	taskapi "github.com/containerd/containerd/api/runtime/task/v3"
	"github.com/containerd/errdefs"
	"google.golang.org/protobuf/types/known/emptypb"
)

func (t *task) find(execID string) (*process, error) {
	if execID == "" {
		return t.first, nil
	}
	if p, ok := t.execs.Load(execID); ok {
		return p.(*process), nil
	}
	return nil, fmt.Errorf("process does not exist %s: %w", execID, errdefs.ErrNotFound)
}

func (t *task) addExec(request *taskapi.ExecProcessRequest) (*emptypb.Empty, error) {
	host.ExpectExec()
	p := t.newProcess(request.ExecID, streams.Names{
		Stdin: request.Stdin, Stdout: request.Stdout, Stderr: request.Stderr, IsTerminal: request.Terminal,
	})
	if err := json.Unmarshal(request.Spec.GetValue(), &p.spec); err != nil || p.isFirst() {
		return nil, fmt.Errorf("an exec needs an id and a process: %w", errdefs.ErrInvalidArgument)
	}
	p.spec.Terminal = request.Terminal
	if t.first.hasExited() {
		return nil, fmt.Errorf("cannot exec in a stopped state: %w", errdefs.ErrFailedPrecondition)
	}
	if _, isTaken := t.execs.LoadOrStore(request.ExecID, p); isTaken {
		return nil, fmt.Errorf("id %s: %w", request.ExecID, errdefs.ErrAlreadyExists)
	}
	t.events.send("exec-added", &events.TaskExecAdded{ContainerID: t.id, ExecID: p.id})
	return empty, nil
}

// startExec is for whoever holds stepMu.
func (t *task) startExec(ctx context.Context, p *process) error {
	err := p.spawn(ctx, func(stdio [3]*os.File) (runtime.Child, error) {
		return t.container.ExecChild(&p.spec, runtime.ExecOptions{}, stdio)
	})
	if err != nil {
		p.setNeverRan()
		return fmt.Errorf("OCI runtime exec failed: exec failed: %w", err)
	}
	t.events.send("exec-started", &events.TaskExecStarted{ContainerID: t.id, ExecID: p.id, Pid: p.pid()})
	t.running.Go(func() { p.report(p.reap()) })
	return nil
}

func (t *task) deleteExec(ctx context.Context, p *process) error {
	if p.isStarted.CompareAndSwap(false, true) {
		p.setNeverRan()
	}
	if !p.hasExited() {
		return fmt.Errorf("cannot delete a running process: %w", errdefs.ErrFailedPrecondition)
	}
	p.closeStreams(ctx)
	t.execs.CompareAndDelete(p.id, p)
	return nil
}
