package shim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/jsonfile"
	"hardened/internal/undo"
	"hardened/runtime"
	"hardened/runtime/shim/internal/streams"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/containerd/containerd/api/events"
	taskapi "github.com/containerd/containerd/api/runtime/task/v3"
	"github.com/containerd/containerd/v2/core/mount"
	"github.com/containerd/errdefs"
	"github.com/opencontainers/runtime-spec/specs-go"
	"google.golang.org/protobuf/types/known/emptypb"
)

var errNoCheckpoints = fmt.Errorf("a restored container would not be under the monitor: checkpoints are %w",
	errdefs.ErrNotImplemented)

// task is a container with its processes.
type task struct {
	*service
	id, bundle string
	first      *process
	container  *runtime.Container
	oom        oomWatch
	isPaused   atomic.Bool

	// stepMu is held for each step in the container's life and its event, so that events are in the order of the steps.
	stepMu sync.Mutex
	// running counts the execs whose exit is still to be reported.
	running sync.WaitGroup
	execs   sync.Map // of *process, by id
}

func (s *service) newTask(ctx context.Context, request *taskapi.CreateTaskRequest) (_ *task, err error) {
	if request.Checkpoint != "" {
		return nil, errNoCheckpoints
	}
	var spec struct{ Linux struct{ CgroupsPath string } }
	o, err := readOptions(request.Options)
	if err = errors.Join(err, jsonfile.Read(filepath.Join(request.Bundle, "config.json"), &spec)); err != nil {
		return nil, err
	}
	r := s.runtime()
	r.Systemd = isSystemdPath(spec.Linux.CgroupsPath)
	t := &task{service: s, id: request.ID, bundle: request.Bundle}
	t.first = t.newProcess("", streams.Names{
		Stdin: request.Stdin, Stdout: request.Stdout, Stderr: request.Stderr, IsTerminal: request.Terminal,
	})

	var made undo.Stack
	defer made.RunIfFailed(&err)
	made.Push(func() { _ = unmountRoot(t.bundle) })
	if err := mount.All(mount.FromProto(request.Rootfs), rootOf(t.bundle)); err != nil {
		return nil, fmt.Errorf("mount the root filesystem: %w", err)
	}
	t.stepMu.Lock()
	defer t.stepMu.Unlock()
	options := runtime.CreateOptions{Bundle: t.bundle, NoPivot: o.NoPivotRoot, NoNewKeyring: o.NoNewKeyring}
	err = t.first.spawn(ctx, func(stdio [3]*os.File) (child runtime.Child, err error) {
		t.container, child, err = r.CreateChild(t.id, options, stdio)
		return child, err
	})
	if err != nil {
		return nil, fmt.Errorf("OCI runtime create failed: hardened create failed: %w", errors.Join(err, t.discard()))
	}
	saveTask(t.bundle, t.first.pid(), exit{})
	s.events.send("create", &events.TaskCreate{
		ContainerID: t.id, Bundle: t.bundle, Rootfs: request.Rootfs, Pid: t.first.pid(),
		IO: &events.TaskIO{
			Stdin: request.Stdin, Stdout: request.Stdout, Stderr: request.Stderr, Terminal: request.Terminal,
		},
	})
	t.watchMemory()
	go t.followFirst()
	return t, nil
}

// discard removes the container, if there is one.
func (t *task) discard() error {
	if t.container == nil {
		return nil
	}
	return t.runtime().Delete(t.id, true)
}

// followFirst reports the first process's exit as the task's last.
func (t *task) followFirst() {
	e := t.first.reap()
	saveTask(t.bundle, t.first.pid(), e)
	t.stepMu.Lock() // an exec that is starting has been counted after this, and no later one starts
	t.execs.Range(func(_, p any) bool {
		_ = p.(*process).signal(syscall.SIGKILL) // in a shared pid namespace they outlive it
		return true
	})
	t.stepMu.Unlock()
	t.running.Wait()
	t.first.report(e)
}

func (t *task) start() error {
	if err := t.container.Start(); err != nil {
		return fmt.Errorf("OCI runtime start failed: %w", err)
	}
	t.events.send("start", &events.TaskStart{ContainerID: t.id, Pid: t.first.pid()})
	return nil
}

func (t *task) delete(ctx context.Context) error {
	if !t.first.isStarted.Load() {
		_ = t.signal(syscall.SIGKILL)
	} else if !t.first.hasExited() {
		return fmt.Errorf("cannot delete a running task: %w", errdefs.ErrFailedPrecondition)
	}
	if _, err := t.first.wait(ctx, nil); err != nil {
		return err
	}
	t.stepMu.Lock()
	defer t.stepMu.Unlock()
	var closing sync.WaitGroup
	closing.Go(func() { t.first.closeStreams(ctx) })
	t.execs.Range(func(_, p any) bool {
		closing.Go(func() { p.(*process).closeStreams(ctx) })
		return true
	})
	err := t.discard()
	closing.Wait()
	if err = errors.Join(err, unmountRoot(t.bundle)); err != nil {
		return fmt.Errorf("failed to delete task: %w", err)
	}
	e := t.first.ending()
	t.events.send("delete", &events.TaskDelete{
		ContainerID: t.id, Pid: t.first.pid(), ExitStatus: e.Code, ExitedAt: e.timestamp(),
	})
	return nil
}

// signal takes a handle of its own on the container, so that no step that hangs can keep a kill waiting.
func (t *task) signal(signal syscall.Signal) error {
	container, err := t.runtime().Load(t.id)
	if err == nil {
		err = container.Signal(signal)
	}
	return err
}

func (t *task) pause(*taskapi.PauseRequest) (*emptypb.Empty, error) {
	return t.step("pause", t.container.Pause, func() {
		t.isPaused.Store(true)
		t.events.send("paused", &events.TaskPaused{ContainerID: t.id})
	})
}

func (t *task) resume(*taskapi.ResumeRequest) (*emptypb.Empty, error) {
	return t.step("resume", t.container.Resume, func() {
		t.isPaused.Store(false)
		t.events.send("resumed", &events.TaskResumed{ContainerID: t.id})
	})
}

func (t *task) update(request *taskapi.UpdateTaskRequest) (*emptypb.Empty, error) {
	var resources specs.LinuxResources
	if err := json.Unmarshal(request.Resources.GetValue(), &resources); err != nil {
		return nil, fmt.Errorf("the resources: %w: %w", err, errdefs.ErrInvalidArgument)
	}
	update := func() error { return t.container.Update(runtime.UpdateOptions{Resources: &resources}) }
	return t.step("update", update, func() {})
}

func (t *task) step(name string, take func() error, onSuccess func()) (*emptypb.Empty, error) {
	t.stepMu.Lock()
	defer t.stepMu.Unlock()
	if err := take(); err != nil {
		return nil, fmt.Errorf("OCI runtime %s failed: %w", name, err)
	}
	onSuccess()
	return empty, nil
}

func (*task) checkpoint(*taskapi.CheckpointTaskRequest) (*emptypb.Empty, error) {
	return nil, errNoCheckpoints
}
