// Package process keeps the processes that callers have started in a sandbox: their input, output and time limits.
package process

import (
	"hardened/sandbox/holder/internal/backlog"
	"hardened/sandbox/holder/internal/container"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"slices"
	"sync"
	"time"
)

const (
	// maxRunning also counts an ended process whose output a daemon still has open.
	maxRunning = 256
	maxEnded   = 128
	// keptTime is how long an ended process is kept once a caller has been told of its exit.
	keptTime = time.Minute
)

// Table is the processes that run, and those that have lately ended.
type Table struct {
	container *container.Container
	logs      backlog.Set

	mu      sync.Mutex
	all     []*Process // the oldest first
	running int
}

// NewTable returns an empty one.
func NewTable(container *container.Container) *Table { return &Table{container: container} }

// Start starts a process, and attaches before its first byte.
func (t *Table) Start(command lasting.Command) (*Reader, error) {
	if err := holderapi.CheckCommand(command); err != nil {
		return nil, err
	}
	if err := t.reserve(); err != nil {
		return nil, err
	}
	child, err := t.container.Start(command)
	if err != nil {
		t.release()
		return nil, err
	}
	p := newProcess(command, child, t.logs.New())
	reader, _ := p.Attach(0)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.all = append(t.all, p)
	t.prune()
	go p.enforceLimit(t.container.IsPaused)
	go func() {
		defer t.release()
		p.run()
	}()
	return reader, nil
}

func (t *Table) reserve() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running == maxRunning {
		return errkind.Busy.Errorf("a sandbox runs at most %d commands at once; end one first", maxRunning)
	}
	t.running++
	return nil
}

func (t *Table) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running--
}

// prune is for whoever holds the lock. Past the bound, the first to go are those whose exit has been told.
func (t *Table) prune() {
	var told, untold []*Process
	for _, p := range t.all {
		if p.told.Load() != nil {
			told = append(told, p)
		} else if p.exit.Load() != nil {
			untold = append(untold, p)
		}
	}
	excess := len(told) + len(untold) - maxEnded
	for i, p := range slices.Concat(told, untold) {
		if at := p.told.Load(); i < excess || at != nil && time.Since(*at) > keptTime {
			t.all = slices.DeleteFunc(t.all, func(other *Process) bool { return other == p })
			p.log.Forget()
		}
	}
}

// Find returns the latest process that has had an id.
func (t *Table) Find(pid int) (*Process, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range slices.Backward(t.all) {
		if p.child.PID == pid {
			return p, nil
		}
	}
	return nil, errkind.NotFound.Errorf("the sandbox has no process %d that a caller has started", pid)
}

// List has the oldest first.
func (t *Table) List() (list []lasting.Process) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prune()
	for _, p := range t.all {
		list = append(list, p.Describe())
	}
	return list
}

// IsEmpty reports whether nothing would be lost with the holder.
func (t *Table) IsEmpty() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prune()
	return t.running == 0 && len(t.all) == 0
}
