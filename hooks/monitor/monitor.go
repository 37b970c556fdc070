// Package monitor is the node's monitor. It puts each container under the egress programs, records
// what the kernel denies, kills a container that makes a fatal call, and keeps the audit log.
// It grants nothing: if it dies, all that was forbidden stays forbidden.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/internal/audit"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/egress"
	"hardened/hooks/internal/keeper"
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
	programs   *bpf.Programs
	audit      *audit.Log
	shelf      *keeper.Store
	listeners  parking
	namespaces *egress.Namespaces
	// releases are of containers that have left the maps below, and still use the programs.
	releases sync.WaitGroup

	mu       sync.Mutex
	byToken  map[string]*container
	byCgroup map[uint64]*container
}

// Run serves the node in this process until the context ends, and then kills the containers in its care.
// They are lost if it dies; see [Keep]. It calls ready once it is listening.
func Run(ctx context.Context, ready func()) error {
	lock, err := claimNode(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	return serveNode(ctx, new(keeper.Store), ready)
}

func claimNode(ctx context.Context) (lock *os.File, err error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("the monitor must run as root")
	}
	unix.Umask(0o077) // the sockets are for root alone
	if err := errors.Join(os.MkdirAll(layout.Registrations, 0o700), os.Chmod(layout.StateDir, 0o711)); err != nil {
		return nil, err
	}
	return takeLock(ctx)
}

// serveNode kills the containers when the context ends, unless its cause is errHandOver.
func serveNode(ctx context.Context, shelf *keeper.Store, ready func()) (err error) {
	m := &monitor{shelf: shelf, byToken: map[string]*container{}, byCgroup: map[uint64]*container{}}
	m.listeners.kept = shelf.Bucket("listeners")
	node := shelf.Bucket("node")
	if err := checkKeptVersion(node); err != nil {
		return err
	}
	// Creates are refused until it can be written, but containers that run still need a monitor.
	if m.audit, err = audit.Open(layout.RecordsDir); err != nil {
		logrus.Errorf("open the audit log: %v", err)
	}
	defer m.audit.Close()
	m.audit.UseBacklog(layout.AuditBacklog)
	config := newSettings(m.complain)
	stopMaintaining := m.maintainAudit(config)
	defer stopMaintaining()
	stopExports := m.startExports(config)
	defer stopExports()
	if shelf.Cause == "" {
		m.record(record.Entry{Event: record.EventMonitor, Note: "the monitor started"})
	}
	m.endOrphans(shelf.Owners(containerDrawers))
	if m.programs, err = bpf.Load(node.Part("kernel")); err != nil {
		return err
	}
	defer func() {
		if !errors.Is(err, errHandOver) { // gates' questions are then answered until the process exits
			m.programs.Close()
		}
	}()
	m.namespaces = egress.LoadNamespaces(shelf)
	m.takeOver(node)
	m.namespaces.Resume()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(m.followKernel()) }()
	go m.showLife(ctx, node)
	if err := m.serveSockets(ctx, node, ready); err != nil {
		return err
	}
	if err = context.Cause(ctx); errors.Is(err, errHandOver) {
		m.freeze(node)
		return err
	}
	_, _ = os.Remove(layout.MonitorSocket), os.Remove(layout.SeccompSocket)
	for _, c := range m.containers() {
		c.abandon()
	}
	m.releases.Wait()
	m.record(record.Entry{Event: record.EventMonitor, Note: "the monitor stopped"})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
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

// record records what has happened already, and so waits if the log fails.
func (m *monitor) record(entry record.Entry) {
	if err := m.audit.Note(entry); err != nil {
		logrus.WithField("event", entry.Event).WithField("container", entry.Container).Error(err)
	}
}
