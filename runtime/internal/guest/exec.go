package guest

import (
	"bytes"
	"fmt"
	"hardened/internal/fdpass"
	"hardened/internal/linux"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// An exec is one connection. The proxy sends the version as a byte, with its stdio and its job, and then a byte for
// each signal. The supervisor answers with the exit code as a byte, and kills the command if the proxy ends first.
// A control socket may follow the job. After an upgrade the supervisor is the older of the two.
const execVersion = 1

func runExecProxy(control ...*os.File) (int, error) {
	signals := collectSignals()
	conn, err := fdpass.UnixConn(socketFD)
	if err != nil {
		return Failed, err
	}
	files := []*os.File{os.Stdin, os.Stdout, os.Stderr, os.NewFile(jobFD, "job")}
	return proxyExec(conn, signals, append(files, control...)...)
}

func proxyExec(conn *net.UnixConn, signals <-chan os.Signal, stdioAndJob ...*os.File) (int, error) {
	if err := fdpass.Send(conn, []byte{execVersion}, stdioAndJob...); err != nil {
		return Failed, err
	}
	go func() {
		for received := range signals {
			_, _ = conn.Write([]byte{byte(received.(syscall.Signal))})
		}
	}()
	code := []byte{byte(Killed)} // if the supervisor ends first
	_, _ = conn.Read(code)
	return int(code[0]), nil
}

func (s *supervisor) acceptExecs(listener net.Listener) {
	for {
		if conn, err := listener.Accept(); err == nil {
			go s.serveExec(conn.(*net.UnixConn))
		} else {
			time.Sleep(10 * time.Millisecond) // out of descriptors
		}
	}
}

func (s *supervisor) serveExec(conn *net.UnixConn) {
	defer conn.Close()
	version, fds, err := fdpass.Receive(conn, make([]byte, 1))
	var control *os.File
	if len(fds) == jobFD+2 {
		control = linux.Pollable(fds[jobFD+1], "control")
		defer control.Close()
		fds = fds[:jobFD+1]
	}
	if err != nil || !bytes.Equal(version, []byte{execVersion}) || len(fds) != jobFD+1 {
		fdpass.CloseAll(fds)
		return
	}
	code := Failed
	if command, err := s.startExec(fds); err == nil {
		var hasEnded atomic.Bool
		go s.passSignals(conn, command, &hasEnded)
		if leader, ok := command.(Leader); ok && control != nil {
			s.serveControl(control, leader)
		}
		code = command.Wait()
		hasEnded.Store(true)
	}
	_, _ = conn.Write([]byte{byte(code)})
}

// startExec closes the proxy's descriptors. It also writes its error to the proxy's stderr.
func (s *supervisor) startExec(fds []int) (command Exec, err error) {
	var stdio [3]*os.File
	for i := range stdio {
		stdio[i] = os.NewFile(uintptr(fds[i]), "stdio")
		defer stdio[i].Close()
	}
	var process specs.Process
	if err = readJob(fds[jobFD], &process); err == nil {
		s.onHelperThread(func() { command, err = s.kernel.Exec(&process, stdio) })
	}
	if err != nil {
		_, _ = fmt.Fprintln(stdio[2], "hardened: cannot start the exec:", err)
	}
	return command, err
}

func (s *supervisor) passSignals(conn *net.UnixConn, command Exec, hasEnded *atomic.Bool) {
	for err := command.AwaitStart(); err == nil; {
		received := []byte{byte(unix.SIGKILL)} // if the proxy has ended
		_, err = conn.Read(received)
		if !hasEnded.Load() {
			s.onHelperThread(func() { command.Signal(syscall.Signal(received[0])) })
		}
	}
}
