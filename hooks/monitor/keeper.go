package monitor

import (
	"context"
	"errors"
	"hardened/hooks/internal/keeper"
	"hardened/internal/layout"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/sirupsen/logrus"
)

var errHandOver = errors.New("handing over")

// Keep is Run in a child process, whose containers go on under another if it dies.
// At SIGHUP they go on under the program that is now installed in this one's place.
func Keep(ctx context.Context, ready func()) error {
	lock, err := claimNode(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	setName("hardened-keeper")
	return keeper.Run(ctx, lock, ready)
}

// setName names each thread, since later ones take the name of whichever makes them.
func setName(name string) {
	threads, _ := filepath.Glob("/proc/self/task/*/comm")
	for _, thread := range threads {
		_ = os.WriteFile(thread, []byte(name), 0)
	}
}

// runKept is that child. It returns its exit code.
func runKept() int {
	setName(layout.MonitorProgram)
	ctx, stop := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	shelf, err := keeper.Join()
	if err != nil {
		logrus.Fatal(err)
	}
	go func() { stop(awaitOrder(shelf, signals)) }()
	switch err := serveNode(ctx, shelf, shelf.Ready); {
	case errors.Is(err, errHandOver):
		return keeper.HandedOver
	case err != nil:
		shelf.Fail(err)
		return 1
	}
	return 0
}

// awaitOrder returns nil for an order to stop.
func awaitOrder(shelf *keeper.Shelf, signals <-chan os.Signal) error {
	for signal := range signals {
		if signal != syscall.SIGHUP {
			break
		} else if !shelf.IsLost() {
			return errHandOver
		}
		logrus.Error("the monitor cannot hand over, since its keeper is gone")
	}
	return nil
}
