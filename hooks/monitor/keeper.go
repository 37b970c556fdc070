package monitor

import (
	"context"
	"errors"
	"hardened/hooks/internal/keeper"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
)

var errHandOver = errors.New("handing over")

const (
	// keeperDelay is how long the monitor goes without a keeper. Whoever is ending both has done so by then.
	keeperDelay = 250 * time.Millisecond
	keeperRetry = 5 * time.Second
)

// Keep is Run in a child process, whose containers go on under another if it dies.
// If this process dies, that child starts the program again in its place.
// At SIGHUP they go on under the program that is now installed in this one's place.
func Keep(ctx context.Context, ready func()) error {
	lock, err := claimNode(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	setName(monitorapi.KeeperName)
	return keeper.Run(ctx, lock, ready)
}

// setName names each thread, since later ones take the name of whichever makes them.
func setName(name string) {
	threads, _ := filepath.Glob("/proc/self/task/*/comm")
	for _, thread := range threads {
		_ = os.WriteFile(thread, []byte(name), 0)
	}
}

// runMonitor is that child. It returns its exit code.
func runMonitor() int {
	setName(layout.MonitorProgram)
	ctx, stop := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	store, err := keeper.Join()
	if err != nil {
		logrus.Fatal(err)
	}
	go func() { stop(awaitSignal(store, signals)) }()
	switch err := serveNode(ctx, store, store.Ready); {
	case errors.Is(err, errHandOver):
		return keeper.HandedOver
	case err != nil:
		store.Fail(err)
		return 1
	}
	return 0
}

// runSuccessor is the keeper that a monitor starts when it has lost its own.
func runSuccessor() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	return keeper.Succeed(ctx)
}

// awaitSignal returns nil for a signal to stop. It also hands over to a new keeper, if the old one is lost.
func awaitSignal(store *keeper.Store, signals <-chan os.Signal) error {
	var due <-chan time.Time
	for lost := store.Lost(); ; {
		select {
		case <-lost:
			lost = nil
			due = time.After(keeperDelay)
		case <-due:
			err := store.ReplaceKeeper()
			if err == nil {
				return errHandOver
			}
			logrus.Errorf("start a new keeper: %v", err)
			due = time.After(keeperRetry)
		case signal := <-signals:
			if signal != syscall.SIGHUP {
				return nil
			}
			if !store.IsLost() {
				return errHandOver
			}
			logrus.Error("the monitor cannot hand over until it has a new keeper")
		}
	}
}
