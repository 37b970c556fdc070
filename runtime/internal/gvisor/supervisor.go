package gvisor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tracePatience is for a report that has been sent already.
const tracePatience = 5 * time.Second

// warden is the first process of the container's pid namespace, so all of gVisor ends when it does.
// Its main thread stays in the container's namespaces, where engines and the monitor look for them.
type warden struct {
	job   Job
	trace *trace
	// traced is closed once the whole trace has been read.
	traced  chan struct{}
	signals chan os.Signal
	// errands are for the one thread that is backstage, and that may run runsc or signal it.
	errands chan func()
	// orphans are gVisor's processes that have ended, its kernel among them.
	orphans chan orphan
	// outcomes takes the first that ends the container.
	outcomes chan outcome
}

type orphan struct {
	pid    int
	status syscall.WaitStatus
}

type outcome struct {
	code int
	err  error
}

func runWarden() (int, error) {
	w := &warden{traced: make(chan struct{}), signals: collectSignals(), errands: make(chan func()), orphans: make(chan orphan), outcomes: make(chan outcome)}
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, unix.SIGCHLD)
	if err := readJob(os.NewFile(jobFD, "job"), &w.job); err != nil {
		return 0, err
	}
	w.trace = newTrace(w.job.Reported)
	go func() {
		runtime.LockOSThread()
		code, err := w.keep()
		w.outcomes <- outcome{code, err}
	}()
	for {
		select {
		case <-deaths:
			w.reapOrphans()
		case first := <-w.outcomes:
			if errors.Is(first.err, errFatalCall) {
				return killed, nil // the monitor says why
			}
			return first.code, first.err
		}
	}
}

// reapOrphans is for the main thread, which adopts them. The children that we start are another thread's, and have their own waiters.
func (w *warden) reapOrphans() {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, unix.WNOHANG|unix.WNOTHREAD|unix.WALL, nil)
		if pid <= 0 {
			return
		}
		go func() { w.orphans <- orphan{pid, status} }()
	}
}

func collectSignals() chan os.Signal {
	const last = 64
	signals := make(chan os.Signal, last)
	for s := syscall.Signal(1); s <= last; s++ {
		if !slices.Contains([]syscall.Signal{unix.SIGCHLD, unix.SIGURG, unix.SIGPIPE}, s) { // these are about us
			signal.Notify(signals, s)
		}
	}
	return signals
}

// keep runs the guest from its start to its end.
func (w *warden) keep() (int, error) {
	kernel, err := w.boot()
	if err != nil {
		return 0, fmt.Errorf("gVisor did not start: %w", err)
	}
	if err := w.admitVisitors(); err != nil {
		return 0, err
	}
	for {
		select {
		case errand := <-w.errands:
			errand()
		case s := <-w.signals:
			passSignal(s.(syscall.Signal), kernel, 1, w.job.Process.Terminal)
		case ended := <-w.orphans:
			if ended.pid == kernel.Pid {
				return w.conclude(exitCode(ended.status))
			}
			// On the systrap platform the host's filter meets a fatal or a 32-bit call first, and gVisor would wait for ever for the caller.
			if ended.status.Signal() == unix.SIGSYS {
				return killed, nil
			}
		}
	}
}

func (w *warden) boot() (*os.Process, error) {
	mounts, err := enterBackstage(&w.job)
	if err != nil {
		return nil, err
	}
	listener, err := listenForTrace(w.job.Reported)
	if err = errors.Join(err, writeJSON(bundleFolder+"/config.json", w.job.guestSpec(mounts[0], mounts[1:]))); err != nil {
		return nil, err
	}
	go func() {
		if err := w.trace.follow(listener); err != nil {
			w.outcomes <- outcome{killed, err}
		} else {
			close(w.traced)
		}
	}()
	kernel, err := createGuest(mounts[0].flags&unix.ST_RDONLY != 0)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(releaseStdio(), dropPrivileges()); err != nil {
		return nil, err
	}
	if err := startGuest(); err != nil {
		return nil, err
	}
	// runsc only logs a session that it could not set up.
	select {
	case <-w.trace.started:
		return kernel, nil
	case <-w.traced:
		if w.trace.hasStarted {
			return kernel, nil
		}
	case <-time.After(tracePatience):
	}
	return nil, errors.New("this runsc does not report the calls that must be watched")
}

// releaseStdio lets the other ends see when the workload closes its own.
func releaseStdio() error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(unix.Dup3(int(null.Fd()), unix.Stdin, 0), unix.Dup3(int(null.Fd()), unix.Stdout, 0), null.Close())
}

// conclude reads what the kernel reported last, so that an exit right after a fatal call hides nothing.
func (w *warden) conclude(code int) (int, error) {
	_ = w.trace.conn.CloseRead()
	<-w.traced
	if crash := lastCrash(); crash != "" {
		return killed, errors.New("gVisor's kernel crashed: " + crash)
	}
	return code, nil
}

// passSignal sends a signal to a process of the guest. The relay is a process of gVisor's that passes
// its own signals on: to the foreground job if there is a terminal, which suits only those that a terminal sends.
func passSignal(s syscall.Signal, relay *os.Process, pid int, hasTerminal bool) {
	isFromTerminal := slices.Contains([]syscall.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGWINCH}, s)
	if hasTerminal && isFromTerminal || !hasTerminal && pid == 1 {
		_ = relay.Signal(s)
	} else if kill := runsc("kill", "--pid="+strconv.Itoa(pid), guestID, strconv.Itoa(int(s))); kill.Start() == nil {
		go await(kill)
	}
}

func await(cmd *exec.Cmd) int {
	if _ = cmd.Wait(); cmd.ProcessState == nil {
		return failed
	}
	return exitCode(cmd.ProcessState.Sys().(syscall.WaitStatus))
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
