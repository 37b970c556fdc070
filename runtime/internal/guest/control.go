package guest

import (
	"fmt"
	"hardened/internal/linux"
	"os"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// An exec proxy with this further argument has a control socket, which it hands to the supervisor.
const (
	controlArgument = "control"
	controlFD       = socketFD + 1
)

// Leader is an [Exec] that leads a process group.
type Leader interface {
	Exec
	// PID is its id in the guest, once it has started.
	PID() int
	// SignalGroup is called on the helper thread. SIGKILL goes to the whole session.
	SignalGroup(syscall.Signal)
}

// AddControl changes an exec proxy to take one more file. Our end gives the command's id as text,
// and takes each signal for its process group as a byte.
func AddControl(proxy *specs.Process) (ours, proxys *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	proxy.Args = append(proxy.Args, controlArgument)
	return linux.Pollable(ends[0], "control"), os.NewFile(uintptr(ends[1]), "control"), nil
}

// serveControl returns once it has told the id, and passes signals on until the socket is closed.
func (s *supervisor) serveControl(control *os.File, command Leader) {
	if command.AwaitStart() != nil {
		return
	}
	_, _ = fmt.Fprint(control, command.PID())
	go func() {
		for signal := make([]byte, 1); ; {
			if _, err := control.Read(signal); err != nil {
				return
			}
			s.onHelperThread(func() { command.SignalGroup(syscall.Signal(signal[0])) })
		}
	}()
}
