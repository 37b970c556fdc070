// Package manager keeps the lasting sandboxes of a node: it makes, pauses, copies and ends them.
// All that it knows is in files, so the next service takes over where one has stopped or was killed.
package manager

import (
	"context"
	"errors"
	"hardened/internal/layout"
	"hardened/internal/linux"
	"hardened/internal/node/rootfile"
	"hardened/internal/node/serviceaddress"
	"hardened/runtime"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/roots"
	"net/netip"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// Only root may enter these folders, where a sandbox's root leaves setuid programs.
const (
	storeDir     = layout.LastingStore
	sandboxesDir = storeDir + "/sandboxes"
	snapshotsDir = storeDir + "/snapshots"
	templatesDir = storeDir + "/templates"
)

var (
	containers = &runtime.Runtime{Root: holderapi.Containers}
	errClosed  = errors.New("the sandbox service is shutting down")
)

// Options describe the service.
type Options struct {
	// ConfigFile is as in [hardened/sandbox.Options].
	ConfigFile string
	// Offered are the profiles that a caller may choose besides those that the config lists.
	Offered []string
	// Addresses are the service's own, which no sandbox may reach.
	Addresses []netip.AddrPort
	// SandboxesEach and MemoryEach bound what one submitter has at once. No memory means no bound of its own.
	SandboxesEach int
	MemoryEach    int64
}

// Manager is safe for concurrent use.
type Manager struct {
	options Options
	config  *rootfile.Reloader[*rootfile.Config]
	cgroups cgroupTree

	// life ends with Close, which then waits for work.
	life context.Context
	stop context.CancelFunc
	work sync.WaitGroup

	// claiming guards the fields below until the store has been claimed. They do not change afterwards.
	claiming  sync.Mutex
	lock      *os.File
	templates *roots.Store
	// hasUnread means that a record could not be read, so that nobody knows which templates it needs.
	hasUnread bool

	// mu guards the maps and what can change of their values. Nothing waits under it.
	mu        sync.Mutex
	sandboxes map[string]*sandbox
	snapshots map[string]*snapshot
}

// New takes over the sandboxes that an earlier service has left, if there are any and no other service has them.
// The caller closes it.
func New(options Options) (*Manager, error) {
	node, err := runtime.Node()
	if err == nil && options.ConfigFile != "" { // a holder has another working folder
		options.ConfigFile, err = filepath.Abs(options.ConfigFile)
	}
	if err != nil {
		return nil, err
	}
	m := &Manager{
		options: options, config: rootfile.NewConfigReloader(options.ConfigFile, node),
		sandboxes: map[string]*sandbox{}, snapshots: map[string]*snapshot{},
	}
	m.life, m.stop = context.WithCancel(context.Background())
	if left, _ := os.ReadDir(sandboxesDir); len(left) > 0 {
		if err := m.Claim(); !errors.Is(err, errkind.Forbidden) {
			return m, err
		}
	}
	return m, nil
}

// Claim makes this the one service of the node that has lasting sandboxes. The first request for one does so too.
func (m *Manager) Claim() error {
	m.claiming.Lock()
	defer m.claiming.Unlock()
	if m.lock != nil {
		return nil
	}
	err := os.MkdirAll(filepath.Dir(storeDir), 0o711)
	for _, dir := range []string{sandboxesDir, snapshotsDir, templatesDir, holderapi.RunDir} {
		err = errors.Join(err, os.MkdirAll(dir, 0o700))
	}
	if err != nil {
		return err
	}
	lock, err := linux.OpenLocked(storeDir, unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return errkind.Forbidden.Errorf("another service on this machine has the lasting sandboxes, and only one can")
	} else if err != nil {
		return err
	}
	if err := serviceaddress.Write(layout.ServiceAddresses, m.options.Addresses); err != nil {
		return errors.Join(err, lock.Close())
	}
	if m.templates, err = roots.Open(templatesDir); err != nil {
		return errors.Join(err, lock.Close())
	}
	m.lock = lock
	m.adopt()
	m.background(m.tidyOften)
	return nil
}

// Prepare claims the sandboxes, and begins to make the default template, so that the first caller need not wait.
func (m *Manager) Prepare() error {
	if err := m.Claim(); err != nil {
		return err
	}
	m.background(func() {
		if config, err := m.config.Load(); err == nil {
			_, _ = m.templates.Prepare(m.life, config, lasting.DefaultTemplate) // that caller hears of a failure
		}
	})
	return nil
}

// join admits work, unless the manager is closing. The work ends with a call of m.work.Done.
func (m *Manager) join() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.life.Err() != nil {
		return false
	}
	m.work.Add(1)
	return true
}

func (m *Manager) background(work func()) {
	if m.join() {
		go func() {
			defer m.work.Done()
			work()
		}()
	}
}

// Close leaves the sandboxes running.
func (m *Manager) Close() {
	m.mu.Lock()
	m.stop()
	m.mu.Unlock()
	m.work.Wait()
	if m.lock != nil {
		m.cgroups.removeUnused(m.owners)
		_ = m.lock.Close()
	}
}

// For returns the sandboxes as an owner sees them.
func (m *Manager) For(owner lasting.Owner) lasting.Backend { return view{m, owner} }
