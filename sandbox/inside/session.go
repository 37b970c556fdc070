package inside

import (
	"errors"
	"hardened/internal/fdpass"
	"hardened/internal/linux"
	"hardened/sandbox/internal/wire"
	"net"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const maxWakes = 100

// serveSudo runs the real sudo for one stand-in.
func serveSudo(socket *os.File) error {
	generic, err := net.FileConn(socket)
	if err != nil {
		return err
	}
	defer generic.Close()
	conn, isUnix := generic.(*net.UnixConn)
	if !isUnix {
		return errors.New("stdin is not a Unix socket")
	}
	// This process joins the command's group, and so gets its signals.
	signal.Notify(make(chan os.Signal, 1), append(passedSignals, unix.SIGTTIN, unix.SIGTTOU)...)
	pid, err := startSudo(conn)
	if err != nil {
		return wire.Write(conn, sudoReply{Failure: err.Error()}, nil)
	}
	var ending sync.Once
	go func() {
		deliverSignals(conn, pid)
		ending.Do(func() { killCommand(pid) })
	}()
	status, err := awaitSudo(conn, pid)
	if err != nil {
		ending.Do(func() { killCommand(pid) })
		return wire.Write(conn, sudoReply{Failure: err.Error()}, nil)
	}
	// The stand-in now leaves, and what the command has left in the background must stay.
	ending.Do(func() {})
	return wire.Write(conn, sudoReply{Status: status}, nil)
}

// awaitSudo wakes a shell that stops itself until it has the terminal's foreground, which it cannot get from here.
// After some tries bash does without job control, and others never do.
func awaitSudo(conn net.Conn, pid int) (status syscall.WaitStatus, _ error) {
	for tries := 0; tries < maxWakes; {
		_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil || status.Exited() || status.Signaled():
			return status, err
		case status.StopSignal() == unix.SIGTTIN:
			tries++
			_ = unix.Kill(-pid, unix.SIGCONT)
		default:
			_ = wire.Write(conn, sudoReply{Status: status}, nil) // deliverSignals notices a stand-in that is gone
		}
	}
	return status, errors.New("this shell needs job control, which sudo lacks under gVisor; use bash")
}

func startSudo(conn *net.UnixConn) (pid int, _ error) {
	_, fds, err := fdpass.Receive(conn, make([]byte, 1))
	if err != nil {
		return 0, err
	}
	defer fdpass.CloseAll(fds)
	var request sudoRequest
	text, err := wire.Read(conn, &request)
	if err != nil {
		return 0, err
	}
	words := strings.Split(string(text), "\x00")
	if len(fds) != 4 || request.Arguments < 1 || request.Arguments > len(words) {
		return 0, errors.New("the request is malformed")
	}
	if err := unix.Fchdir(fds[3]); err != nil {
		return 0, err
	}
	syscall.Umask(request.Umask)
	pid, err = syscall.ForkExec(realSudo, words[:request.Arguments], &syscall.ProcAttr{
		Env:   words[request.Arguments:],
		Files: []uintptr{uintptr(fds[0]), uintptr(fds[1]), uintptr(fds[2])},
		Sys:   &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return 0, sudoFailure(err)
	}
	return pid, nil
}

// deliverSignals signals the whole group, as a terminal would. It returns when the stand-in is gone.
func deliverSignals(conn net.Conn, group int) {
	for number := make([]byte, 1); ; {
		if _, err := conn.Read(number); err != nil {
			return
		}
		// sudo does not repeat to its command a signal that comes from within the group.
		received, ownGroup := syscall.Signal(number[0]), group
		if received == unix.SIGTSTP {
			received, ownGroup = unix.SIGSTOP, 0
		}
		_ = unix.Setpgid(0, ownGroup)
		_ = unix.Kill(-group, received)
	}
}

// killCommand kills all of our session but this process.
func killCommand(group int) {
	_ = unix.Setpgid(0, 0)
	_ = unix.Kill(-group, unix.SIGKILL)
	if session, err := unix.Getsid(0); err == nil && session > 1 {
		_ = linux.KillSession(session)
	}
}
