package gvisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/fdpass"
	"hardened/runtime/internal/sealed"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// A visit is one connection. The visitor sends the version as a byte, with its stdio and its job, and then a byte for each signal.
// The warden answers with the exit code as a byte, and kills the command if the visitor ends first.
// After an upgrade the warden is the older of the two.
const visitVersion = 1

func runVisitor() (int, error) {
	signals := collectSignals()
	socket, err := net.FileConn(os.NewFile(socketFD, "warden's socket"))
	if err != nil {
		return 0, err
	}
	conn := socket.(*net.UnixConn)
	if err := fdpass.Send(conn, []byte{visitVersion}, os.Stdin, os.Stdout, os.Stderr, os.NewFile(jobFD, "job")); err != nil {
		return 0, err
	}
	go func() {
		for s := range signals {
			_, _ = conn.Write([]byte{byte(s.(syscall.Signal))})
		}
	}()
	code := []byte{byte(killed)} // if the warden ends first
	_, _ = conn.Read(code)
	return int(code[0]), nil
}

func (w *warden) admitVisitors() error {
	listener, err := net.FileListener(os.NewFile(socketFD, "warden's socket"))
	if err != nil {
		return err
	}
	go func() {
		for {
			if conn, err := listener.Accept(); err == nil {
				go w.host(conn.(*net.UnixConn))
			} else {
				time.Sleep(10 * time.Millisecond) // out of descriptors
			}
		}
	}()
	return nil
}

// backstage runs a function on the thread that is there, and waits for it.
func (w *warden) backstage(errand func()) {
	done := make(chan struct{})
	w.errands <- func() { defer close(done); errand() }
	<-done
}

func (w *warden) host(conn *net.UnixConn) {
	defer conn.Close()
	version, fds, err := fdpass.Receive(conn, make([]byte, 1))
	if err != nil || !bytes.Equal(version, []byte{visitVersion}) || len(fds) != jobFD+1 {
		fdpass.CloseAll(fds)
		return
	}
	var (
		stdio   [3]*os.File
		process specs.Process
		v       *visit
	)
	for i := range stdio {
		stdio[i] = os.NewFile(uintptr(fds[i]), "stdio")
	}
	if err = readJob(os.NewFile(uintptr(fds[jobFD]), "job"), &process); err == nil {
		w.backstage(func() { v, err = startVisit(w.job.throughDoorway(&process), stdio) })
	}
	if err != nil {
		_, _ = fmt.Fprintln(stdio[2], "hardened: cannot start runsc exec:", err)
	}
	for _, file := range stdio {
		_ = file.Close()
	}
	code := failed
	if err == nil {
		go w.passSignals(conn, v, process.Terminal)
		code = await(v.runsc)
		v.hasEnded.Store(true)
	}
	_, _ = conn.Write([]byte{byte(code)})
}

// visit is a command that runs in the guest.
type visit struct {
	runsc *exec.Cmd
	// pid gives the command's id in the guest, once it has one.
	pid      *os.File
	hasEnded atomic.Bool
}

func startVisit(process *specs.Process, stdio [3]*os.File) (*visit, error) {
	content, err := json.Marshal(process)
	if err != nil {
		return nil, err
	}
	job, err := sealed.New(content)
	if err != nil {
		return nil, err
	}
	defer job.Close()
	pid, pidSink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer pidSink.Close()
	cmd := runsc("exec", "--process=/proc/self/fd/3", "--internal-pid-file=/proc/self/fd/4", guestID)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = stdio[0], stdio[1], stdio[2], []*os.File{job, pidSink}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, pid.Close())
	}
	return &visit{runsc: cmd, pid: pid}, nil
}

func (w *warden) passSignals(conn *net.UnixConn, v *visit, hasTerminal bool) {
	text := make([]byte, 16)
	size, _ := v.pid.Read(text)
	pid, err := strconv.Atoi(string(text[:size]))
	_ = v.pid.Close()
	for err == nil {
		s := []byte{byte(unix.SIGKILL)} // if the visitor has ended
		if _, err = conn.Read(s); !v.hasEnded.Load() {
			w.backstage(func() { passSignal(syscall.Signal(s[0]), v.runsc.Process, pid, hasTerminal) })
		}
	}
}
