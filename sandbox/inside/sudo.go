package inside

import (
	"errors"
	"fmt"
	"hardened/internal/fdpass"
	"hardened/sandbox/internal/wire"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Under gVisor a setuid program gains nothing. So this program stands in for sudo, and the first process, which is
// root, starts a session that runs the real one.
//
// The stand-in sends a byte with its stdio and its folder, then a sudoRequest, and then a byte for each signal.
// The session answers with a sudoReply each time that the command stops, and at its end.

const realSudo = "/usr/bin/sudo"

// sudoRequest's frame has the arguments and then the variables, with a NUL between each two.
type sudoRequest struct {
	Arguments int `json:"arguments"`
	Umask     int `json:"umask"`
}

type sudoReply struct {
	Status  syscall.WaitStatus `json:"status"`
	Failure string             `json:"failure,omitempty"`
}

var passedSignals = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH,
	unix.SIGTSTP, unix.SIGCONT,
}

func sudo(args []string) (code int, _ error) {
	args = append([]string{"sudo"}, args...)
	if os.Geteuid() == 0 {
		return 0, sudoFailure(syscall.Exec(realSudo, args, os.Environ()))
	}
	conn, err := dialFirstProcess()
	if errors.Is(err, fs.ErrPermission) {
		return 0, errors.New("only the members of the group " + sudoGroup + " may use sudo in this sandbox")
	} else if err != nil {
		return 0, fmt.Errorf("this sandbox offers no sudo: %w", err)
	}
	defer conn.Close()
	signals := make(chan os.Signal, len(passedSignals))
	signal.Notify(signals, slices.DeleteFunc(slices.Clone(passedSignals), signal.Ignored)...)
	if err := handOver(conn, args); err != nil {
		return 0, fmt.Errorf("hand the command over: %w", err)
	}
	go passSignals(conn, signals)
	return followCommand(conn)
}

// dialFirstProcess waits for the socket, since a sandbox's first command can overtake its first process.
func dialFirstProcess() (*net.UnixConn, error) {
	for end := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: sudoSocket})
		if !errors.Is(err, fs.ErrNotExist) || time.Now().After(end) {
			return conn, err
		}
	}
}

func followCommand(conn net.Conn) (code int, _ error) {
	for {
		var reply sudoReply
		switch _, err := wire.Read(conn, &reply); {
		case err != nil:
			return 0, fmt.Errorf("the command was lost: %w", err)
		case reply.Failure != "":
			return 0, errors.New(reply.Failure)
		case !reply.Status.Stopped():
			return endLike(reply.Status), nil
		}
		_ = unix.Kill(os.Getpid(), unix.SIGSTOP) // the shell waits for this process to stop
	}
}

func sudoFailure(err error) error { return fmt.Errorf("cannot run the image's %s: %w", realSudo, err) }

func handOver(conn *net.UnixConn, args []string) error {
	folder, err := unix.Open(".", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(folder)
	if err := fdpass.SendDescriptors(conn, []byte{0}, []int{0, 1, 2, folder}); err != nil {
		return err
	}
	// The loader would not let these act on a setuid program.
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "LD_") })
	words := strings.Join(slices.Concat(args, env), "\x00")
	return wire.Write(conn, sudoRequest{Arguments: len(args), Umask: syscall.Umask(0)}, []byte(words))
}

func passSignals(conn net.Conn, signals <-chan os.Signal) {
	for received := range signals {
		_, _ = conn.Write([]byte{byte(received.(syscall.Signal))})
	}
}

// endLike dies of an interrupt that ended the command, since only then does a shell leave its loop.
func endLike(status syscall.WaitStatus) (code int) {
	if !status.Signaled() {
		return status.ExitStatus()
	}
	if slices.Contains([]syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGKILL}, status.Signal()) {
		signal.Reset()
		_ = unix.Kill(os.Getpid(), status.Signal())
		time.Sleep(100 * time.Millisecond) // another thread may get it
	}
	return 128 + int(status.Signal())
}
