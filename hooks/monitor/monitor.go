// Package monitor is the node's monitor. It puts each container under the egress programs, records
// what the kernel denies, kills a container that makes a fatal call, and keeps the audit log.
// It grants nothing: if it dies, all that was forbidden stays forbidden.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/internal/audit"
	"hardened/hooks/internal/kernel"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// ErrAlreadyRunning means that the node has a monitor.
var ErrAlreadyRunning = errors.New("a monitor is already running")

type monitor struct {
	programs  *kernel.Programs
	audit     *audit.Log
	listeners parking

	mu       sync.Mutex
	byToken  map[string]*container
	byCgroup map[uint64]*container
}

// Run serves the node until the context ends, and then kills the containers in its care.
// It calls ready once it is listening.
func Run(ctx context.Context, ready func()) error {
	if os.Geteuid() != 0 {
		return errors.New("the monitor must run as root")
	}
	unix.Umask(0o077) // the sockets are for root alone
	if err := errors.Join(os.MkdirAll(layout.Registrations, 0o700), os.Chmod(layout.StateDir, 0o711)); err != nil {
		return err
	}
	lock, err := takeLock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()

	m := &monitor{byToken: map[string]*container{}, byCgroup: map[uint64]*container{}}
	if m.audit, err = audit.Open(layout.RecordsDir); err != nil {
		return fmt.Errorf("open the audit log: %w", err)
	}
	defer m.audit.Close()
	stopExports := m.startExports()
	defer stopExports()
	m.note(record.Entry{Event: record.EventMonitor, Note: "the monitor started"})
	m.endOrphans()
	if m.programs, err = kernel.Load(); err != nil {
		return err
	}
	defer m.programs.Close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(m.followKernel()) }()
	var serving sync.WaitGroup
	// The runtime takes the second socket as the sign that both are there.
	if err := errors.Join(
		serve(ctx, &serving, layout.SeccompSocket, m.acceptListener),
		serve(ctx, &serving, layout.MonitorSocket, m.answer),
	); err != nil {
		return err
	}
	ready()

	serving.Wait()
	for _, c := range m.containers() {
		c.abandon()
	}
	m.note(record.Entry{Event: record.EventMonitor, Note: "the monitor stopped"})
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// followKernel acts on the kernel's news. It returns only when it can have no more.
func (m *monitor) followKernel() error {
	for {
		id, err := m.programs.NextChange()
		if err != nil {
			return fmt.Errorf("read the kernel's events: %w", err)
		}
		m.mu.Lock()
		c := m.byCgroup[id]
		m.mu.Unlock()
		if c != nil {
			go c.refresh() // so that no container's kill waits behind another's records
		}
	}
}

func (m *monitor) containers() []*container {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.byToken))
}

func (m *monitor) find(token string) *container {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.byToken[token]
}

func (m *monitor) add(c *container) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byToken[c.token], m.byCgroup[c.cgroup.ID] = c, c
}

func (m *monitor) remove(c *container) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byToken, c.token)
	delete(m.byCgroup, c.cgroup.ID)
}

// note records what has happened already, and so cannot be refused if the log fails.
func (m *monitor) note(entry record.Entry) {
	if err := m.audit.Append(entry); err != nil {
		logrus.WithField("event", entry.Event).WithField("container", entry.Container).Error(err)
	}
}
