package gvisor

import (
	"errors"
	"hardened/runtime/internal/guest"
	"hardened/runtime/internal/sealed"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/opencontainers/runc/libcontainer/utils"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// runscFailed is the exit code of a runsc that has failed by itself. A command may have it too.
const runscFailed = 128

// guestExec is a command that "runsc exec" has started.
type guestExec struct {
	runsc       *exec.Cmd
	hasTerminal bool
	// pidPipe gives pid, the command's id in the guest.
	pidPipe *os.File
	pid     int
	// awaitStart reads it once, for all who ask.
	awaitStart func() error
	// errorPipe gives runsc's own errors.
	errorPipe *os.File
}

// Exec starts a further process.
func (k *Kernel) Exec(process *specs.Process, stdio [3]*os.File) (guest.Exec, error) {
	job, err := sealed.New(k.throughEntry(process))
	if err != nil {
		return nil, err
	}
	defer job.Close()
	pidPipe, pidSink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer pidSink.Close()
	errorPipe, errorSink, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, pidPipe.Close())
	}
	defer errorSink.Close()
	cmd := runscCommand("--log=/proc/self/fd/5",
		"exec", "--process=/proc/self/fd/3", "--internal-pid-file=/proc/self/fd/4", guestID)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdio[0], stdio[1], stdio[2]
	cmd.ExtraFiles = []*os.File{job, pidSink, errorSink}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, pidPipe.Close(), errorPipe.Close())
	}
	e := &guestExec{runsc: cmd, hasTerminal: process.Terminal, pidPipe: pidPipe, errorPipe: errorPipe}
	e.awaitStart = sync.OnceValue(e.readPID)
	return e, nil
}

func (e *guestExec) AwaitStart() error { return e.awaitStart() }

func (e *guestExec) PID() int { return e.pid }

// SignalGroup goes through the guest entry, since runsc can signal only one process or all.
func (e *guestExec) SignalGroup(signal syscall.Signal) {
	if signal == unix.SIGKILL { // the guest's root could end the entry first
		defer e.Signal(signal)
	}
	job, err := sealed.New(groupSignaller(e.pid, signal))
	if err != nil {
		return
	}
	defer job.Close()
	kill := runscCommand("exec", "--process=/proc/self/fd/3", guestID)
	kill.ExtraFiles = []*os.File{job}
	if kill.Start() == nil {
		go func() { _ = kill.Wait() }()
	}
}

func (e *guestExec) readPID() (err error) {
	defer e.pidPipe.Close()
	text := make([]byte, 16)
	size, _ := e.pidPipe.Read(text)
	e.pid, err = strconv.Atoi(string(text[:size]))
	return err
}

func (e *guestExec) Signal(signal syscall.Signal) {
	passSignal(signal, e.runsc.Process, e.pid, e.hasTerminal)
}

func (e *guestExec) Wait() int {
	defer e.errorPipe.Close()
	_ = e.runsc.Wait()
	if e.runsc.ProcessState == nil {
		return guest.Failed
	}
	// runsc fails to wait for a command when the kernel has died, and the command with it.
	if e.runsc.ProcessState.ExitCode() == runscFailed && e.AwaitStart() == nil {
		if size, _ := e.errorPipe.Read(make([]byte, 1)); size > 0 {
			return guest.Killed
		}
	}
	return utils.ExitStatus(unix.WaitStatus(e.runsc.ProcessState.Sys().(syscall.WaitStatus)))
}

// passSignal sends a signal to a process of the guest. The relay is a process of gVisor's that passes its own
// signals on. If there is a terminal they go to the foreground job, which suits only those that a terminal sends.
func passSignal(signal syscall.Signal, relay *os.Process, pid int, hasTerminal bool) {
	isFromTerminal := slices.Contains([]syscall.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGWINCH}, signal)
	if hasTerminal && isFromTerminal || !hasTerminal && pid == 1 {
		_ = relay.Signal(signal)
		return
	}
	kill := runscCommand("kill", "--pid="+strconv.Itoa(pid), guestID, strconv.Itoa(int(signal)))
	if kill.Start() == nil {
		go func() { _ = kill.Wait() }()
	}
}
