package shim

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/children"
	"os"
	"sync"
	"time"

	taskapi "github.com/containerd/containerd/api/runtime/task/v3"
	"github.com/containerd/errdefs"
	"google.golang.org/protobuf/types/known/emptypb"
)

var empty = &emptypb.Empty{}

// service has the tasks of one pod, or one task that is in none.
type service struct {
	invocation
	events   *eventQueue
	children children.Set
	why      func(id string) (record.Report, error)
	idle     *time.Timer
	shutDown func()

	mu sync.Mutex
	// tasks has nil for one that is being created.
	tasks map[string]*task
	// abandoned are those whose deletion was asked for meanwhile.
	abandoned map[string]bool
	isClosed  bool
}

func (s *service) find(id string) (*task, error) {
	s.idle.Reset(idleTime)
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.tasks[id]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("container not created: %w", errdefs.ErrNotFound)
}

func (s *service) findProcess(id, execID string) (*process, error) {
	t, err := s.find(id)
	if err != nil {
		return nil, err
	}
	return t.find(execID)
}

func (s *service) create(ctx context.Context, request *taskapi.CreateTaskRequest) (*taskapi.CreateTaskResponse, error) {
	if err := s.reserve(request.ID); err != nil {
		return nil, err
	}
	t, err := s.newTask(ctx, request)
	s.mu.Lock()
	defer s.mu.Unlock()
	// containerd has given up on this task, and has asked too early for its removal and for our end.
	// It will not ask again.
	if s.abandoned[request.ID] || ctx.Err() != nil {
		defer s.closeIfEmpty()
		if err == nil {
			err = errors.Join(context.Canceled, t.delete(context.WithoutCancel(ctx)))
		}
	}
	delete(s.abandoned, request.ID)
	if err != nil {
		delete(s.tasks, request.ID)
		return nil, err
	}
	s.tasks[request.ID] = t
	return &taskapi.CreateTaskResponse{Pid: t.first.pid()}, nil
}

func (s *service) reserve(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch _, isTaken := s.tasks[id]; {
	case isTaken:
		return fmt.Errorf("task %s: %w", id, errdefs.ErrAlreadyExists)
	case s.isClosed:
		return fmt.Errorf("the pod's shim is ending: %w", errdefs.ErrUnavailable)
	}
	s.tasks[id] = nil
	return nil
}

func (s *service) delete(ctx context.Context, request *taskapi.DeleteRequest) (*taskapi.DeleteResponse, error) {
	s.mu.Lock()
	if t, isKnown := s.tasks[request.ID]; isKnown && t == nil {
		s.abandoned[request.ID] = true
	}
	s.mu.Unlock()
	p, err := s.findProcess(request.ID, request.ExecID)
	if err != nil {
		return nil, err
	}
	if p.isFirst() {
		if err = p.task.delete(ctx); err == nil {
			s.mu.Lock()
			delete(s.tasks, request.ID)
			s.mu.Unlock()
		}
	} else {
		err = p.task.deleteExec(ctx, p)
	}
	e := p.ending()
	return &taskapi.DeleteResponse{Pid: p.pid(), ExitStatus: e.Code, ExitedAt: e.timestamp()}, err
}

func (s *service) connect(_ context.Context, request *taskapi.ConnectRequest) (*taskapi.ConnectResponse, error) {
	response := &taskapi.ConnectResponse{ShimPid: uint32(os.Getpid())}
	if t, err := s.find(request.ID); err == nil {
		response.TaskPid = t.first.pid()
	}
	return response, nil
}

// shutdown is asked for after each task of a pod.
func (s *service) shutdown(context.Context, *taskapi.ShutdownRequest) (*emptypb.Empty, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeIfEmpty()
	return empty, nil
}

// closeIfEmpty is for whoever holds the lock.
func (s *service) closeIfEmpty() {
	if len(s.tasks) == 0 && !s.isClosed {
		s.isClosed = true
		s.shutDown()
	}
}
