package stdio

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/utils"
	"golang.org/x/sys/unix"
)

// NotifyExcept is [signal.Notify] for every signal but some.
func NotifyExcept(signals chan<- os.Signal, except ...syscall.Signal) {
	const last = 64
	for s := syscall.Signal(1); s <= last; s++ {
		if !slices.Contains(except, s) {
			signal.Notify(signals, s)
		}
	}
}

// Foreground passes the runtime's signals on to a process, and waits for its end.
type Foreground struct {
	signals     chan os.Signal
	subscribed  chan struct{}
	isSubreaper bool
}

// NewForeground starts collecting signals. Call it before the process exists, so that none is lost.
// A subreaper also adopts and reaps the process's orphans, and any other child of the runtime.
func NewForeground(subreaper bool) (*Foreground, error) {
	if subreaper {
		if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
			return nil, os.NewSyscallError("prctl", err)
		}
	}
	f := &Foreground{signals: make(chan os.Signal, 256), subscribed: make(chan struct{}), isSubreaper: subreaper}
	go func() { // subscribing takes a millisecond, which can pass while the container is built
		defer close(f.subscribed)
		// These are about the runtime itself: its children, its place at the terminal, Go's scheduler.
		NotifyExcept(f.signals, unix.SIGCHLD, unix.SIGTTIN, unix.SIGTTOU, unix.SIGURG)
	}()
	return f, nil
}

// Wait returns the process's exit code as a shell gives it.
func (f *Foreground) Wait(process *libcontainer.Process, connection *Connection) (int, error) {
	pid, err := process.Pid()
	if err != nil {
		return 0, err
	}
	<-f.subscribed
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		for {
			select {
			case <-ended:
				return
			case s := <-f.signals:
				if s == unix.SIGWINCH {
					connection.Resize()
				} else {
					_ = process.Signal(s)
				}
			}
		}
	}()

	awaited := pid
	if f.isSubreaper {
		awaited = -1
	}
	for {
		var status unix.WaitStatus
		reaped, err := unix.Wait4(awaited, &status, 0, nil)
		if reaped == pid {
			return utils.ExitStatus(status), nil
		}
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 0, os.NewSyscallError("wait4", err)
		}
	}
}

// Close gives signals their usual effect again. It does not wait for that, which takes as long as subscribing.
func (f *Foreground) Close() {
	go func() {
		<-f.subscribed
		signal.Stop(f.signals)
	}()
}
