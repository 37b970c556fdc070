// Package monitor is the node's monitor. It puts each container under the egress programs, records
// what the kernel denies, kills a container that makes a fatal call, and keeps the audit log.
// It grants nothing: if it dies, all that was forbidden stays forbidden.
package monitor

import (
	"context"
	"errors"
	"hardened/hooks/internal/audit"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/container"
	"hardened/hooks/internal/export"
	"hardened/hooks/internal/keeper"
	"hardened/internal/layout"
	"os"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// ErrAlreadyRunning means that the node has a monitor.
var ErrAlreadyRunning = errors.New("a monitor is already running")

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
func serveNode(ctx context.Context, store *keeper.Store, ready func()) (err error) {
	saved := store.Bucket("node")
	if err := checkSavedVersion(saved); err != nil {
		return err
	}
	// Creates are refused until it can be written, but containers that run still need a monitor.
	log, err := audit.Open(layout.RecordsDir)
	if err != nil {
		logrus.Errorf("open the audit log: %v", err)
	}
	defer log.Close()
	log.UseBacklog(layout.AuditBacklog)
	node := container.NewNode(layout.Registrations, log, store)
	stopExports := export.Start(log, node)
	defer stopExports()
	if store.Cause == "" {
		node.Note("the monitor started")
	}
	node.EndOrphans()
	programs, err := bpf.Load(saved.Part("kernel"))
	if err != nil {
		return err
	}
	defer func() {
		if !errors.Is(err, errHandOver) { // gates' questions are then answered until the process exits
			programs.Close()
		}
	}()
	node.TakeOver(programs, func(count int) {
		if store.Cause != "" {
			node.Note(takeOverNote(saved, store.Cause, count))
		}
	})

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(node.FollowKernel()) }()
	go heartbeat(ctx, saved, store.Lost(), node.Warn)
	if err := serveSockets(ctx, node, saved, ready); err != nil {
		return err
	}
	err = context.Cause(ctx)
	if errors.Is(err, errHandOver) {
		node.Freeze()
		saveTime(saved)
		return err
	}
	_ = os.Remove(layout.MonitorSocket)
	_ = os.Remove(layout.SeccompSocket)
	node.Abandon()
	node.Note("the monitor stopped")
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
