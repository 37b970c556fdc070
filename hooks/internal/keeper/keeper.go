// Package keeper lets containers outlive their monitor. The keeper is the monitor's parent: it holds copies of the
// monitor's descriptors and state, and hands them to a new monitor when the old one ends. It understands none of them.
package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hardened/internal/fdpass"
	"hardened/internal/layout"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
)

// Command is the argument with which the keeper starts its own program as the monitor. That calls [Join].
const Command = "monitor"

// HandedOver is the exit code of a monitor that leaves its containers to the program that is now installed.
const HandedOver = 75

const (
	connFD, lockFD, programFD = 3, 4, 5
	// After so many short lives in a row, what is saved is taken to be the cause.
	maxFailures = 5
	shortLife   = 10 * time.Second
)

type keeper struct {
	lock  *os.File
	items itemSet
	ready func()
	// path is where the program is installed, and proven the last file there that has served.
	// An upgrade may have unlinked it.
	path      string
	proven    *os.File
	hasServed bool
	hangUps   chan os.Signal
}

// life is how one monitor went.
type life struct {
	hasServed bool
	failure   string
	state     *os.ProcessState
	length    time.Duration
}

// Run keeps a monitor running until that is told to stop, as it does when the context ends. Each monitor
// gets the lock, so that the node has no second one even if the keeper dies. Run calls ready once.
func Run(ctx context.Context, lock *os.File, ready func()) error {
	k := &keeper{lock: lock, items: itemSet{}, ready: ready}
	return k.run(func() error { return k.keep(ctx, "") })
}

// run gives a job the keeper's program and its signals.
func (k *keeper) run(job func() error) (err error) {
	k.hangUps = make(chan os.Signal, 1)
	signal.Notify(k.hangUps, syscall.SIGHUP)
	defer signal.Stop(k.hangUps)
	defer func() { k.items.clear() }()
	k.path, err = os.Executable()
	if err != nil {
		return err
	}
	k.proven, err = os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer func() { _ = k.proven.Close() }()
	return job()
}

func (k *keeper) keep(ctx context.Context, cause string) error {
	failures := 0
	for isUpgrade := false; ; {
		last, err := k.runOne(ctx, cause, isUpgrade)
		if err != nil {
			last.failure = err.Error()
		}
		ending := cmp.Or(last.failure, last.state.String())
		switch {
		case err == nil && last.state.Success():
			return nil
		case !k.hasServed && last.wasEndedBy(syscall.SIGTERM): // it was told to stop before it could listen for that
			return nil
		case !k.hasServed, failures > maxFailures:
			return errors.New(ending)
		case err == nil && last.state.ExitCode() == HandedOver:
			cause = "the monitor handed over"
			isUpgrade = true
			continue
		case isUpgrade && !last.hasServed:
			cause = fmt.Sprintf("the monitor handed over, but %s did not start (%s), so the program is the old one",
				k.path, ending)
		default:
			cause = fmt.Sprintf("the monitor died (%s)", ending)
		}
		isUpgrade = false
		logrus.Error(cause)
		if last.length > shortLife {
			failures = 0
		} else if !last.wasEndedBy(syscall.SIGKILL) { // that is no fault of its own
			failures++
		}
		if failures >= maxFailures {
			k.items.clear()
		}
		time.Sleep(time.Duration(failures) * 20 * time.Millisecond)
	}
}

func (l life) wasEndedBy(signal syscall.Signal) bool {
	return l.state != nil && l.state.Sys().(syscall.WaitStatus).Signal() == signal
}

func (k *keeper) runOne(ctx context.Context, cause string, isUpgrade bool) (l life, err error) {
	program := k.proven
	if isUpgrade {
		program, err = os.Open(k.path)
		if err != nil {
			return l, err
		}
		defer func() {
			if l.hasServed {
				k.proven, program = program, k.proven
			}
			_ = program.Close()
		}()
	}
	conn, theirs, err := fdpass.SocketPair(syscall.SOCK_STREAM)
	if err != nil {
		return l, err
	}
	defer conn.Close()
	monitor := &exec.Cmd{
		Path: fmt.Sprint("/proc/self/fd/", programFD), Args: []string{layout.MonitorProgram, Command},
		Stderr: os.Stderr, ExtraFiles: []*os.File{theirs, k.lock, program},
	}
	began := time.Now()
	if err := errors.Join(monitor.Start(), theirs.Close()); err != nil {
		return l, err
	}
	serves, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		_ = monitor.Wait()
	}()
	go k.passOnSignals(ctx, monitor.Process, serves, ended)
	_ = k.items.send(conn, cause) // an error means that the monitor has ended
	k.listen(conn, &l, serves)
	select {
	case <-ended:
	case <-time.After(timeout):
		k.items.clear() // it has given up on us and runs on, so all of that is going stale
		<-ended
	}
	l.state = monitor.ProcessState
	l.length = time.Since(began)
	return l, nil
}

func (k *keeper) passOnSignals(ctx context.Context, monitor *os.Process, serves, ended <-chan struct{}) {
	select { // until then a signal would only end it
	case <-serves:
	case <-ended:
	}
	for stop := ctx.Done(); ; {
		select {
		case <-ended:
			return
		case <-k.hangUps:
			_ = monitor.Signal(syscall.SIGHUP)
		case <-stop:
			_ = monitor.Signal(syscall.SIGTERM)
			stop = nil
		}
	}
}

// listen returns once it has read all that the monitor sent.
func (k *keeper) listen(conn *net.UnixConn, l *life, serves chan<- struct{}) {
	for {
		switch m, err := receive(conn); {
		case err != nil:
			return
		case m.verb == ready && !l.hasServed:
			close(serves)
			l.hasServed = true
			if !k.hasServed {
				k.hasServed = true
				k.ready()
			}
		case m.verb == failed:
			l.failure = string(m.data)
		case m.verb == put, m.verb == drop:
			k.items.apply(m)
		}
	}
}
