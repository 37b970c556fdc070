package guest

import (
	"errors"
	"fmt"
	"hardened/runtime/internal/sealed"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// fakeKernel runs commands that print their arguments, and then wait for a signal.
type fakeKernel struct {
	Kernel
	signals chan syscall.Signal
	// ended gets the signal that ended a command.
	ended chan syscall.Signal
}

func (k *fakeKernel) Exec(process *specs.Process, stdio [3]*os.File) (Exec, error) {
	if len(process.Args) == 0 {
		return nil, errors.New("no arguments")
	}
	_, err := fmt.Fprint(stdio[1], process.Args)
	return fakeExec{k}, err
}

type fakeExec struct{ kernel *fakeKernel }

func (fakeExec) AwaitStart() error { return nil }

func (e fakeExec) Signal(signal syscall.Signal) { e.kernel.signals <- signal }

func (e fakeExec) Wait() int {
	signal := <-e.kernel.signals
	e.kernel.ended <- signal
	return 128 + int(signal)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// proxy is an exec proxy in the test's own process.
type proxy struct {
	kernel  *fakeKernel
	conn    *net.UnixConn
	signals chan os.Signal
	output  *os.File
	code    chan int
}

func startProxy(t *testing.T, args ...string) proxy {
	p := proxy{
		kernel:  &fakeKernel{signals: make(chan syscall.Signal, 2), ended: make(chan syscall.Signal, 1)},
		signals: make(chan os.Signal),
		code:    make(chan int, 1),
	}
	s := &supervisor{kernel: p.kernel, tasks: make(chan func())}
	go func() {
		for task := range s.tasks {
			task()
		}
	}()
	dir := t.TempDir()
	listener := must(net.FileListener(must(openSocket(dir, listen)))).(*net.UnixListener)
	defer listener.Close()
	socket := must(openSocket(dir, unix.Connect))
	defer socket.Close()
	p.conn = must(net.FileConn(socket)).(*net.UnixConn)
	go s.serveExec(must(listener.AcceptUnix()))

	output, sink, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	p.output = output
	go func() {
		defer sink.Close()
		code, _ := proxyExec(p.conn, p.signals, sink, sink, sink, must(sealed.New(specs.Process{Args: args})))
		p.code <- code
	}()
	return p
}

func (p proxy) awaitOutput(t *testing.T, want string) {
	got := make([]byte, len(want))
	if _, err := io.ReadFull(p.output, got); err != nil || string(got) != want {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestAnExecGetsItsStdioAndSignalsAndGivesItsExitCode(t *testing.T) {
	p := startProxy(t, "echo", "hello")
	p.awaitOutput(t, "[echo hello]")
	p.signals <- unix.SIGTERM
	if code := <-p.code; code != 128+int(unix.SIGTERM) {
		t.Errorf("the exit code is %d", code)
	}
	// This ends only if the supervisor has closed its copies.
	if rest := must(io.ReadAll(p.output)); len(rest) > 0 {
		t.Errorf("further output: %q", rest)
	}
}

func TestAnExecIsKilledWhenItsProxyEnds(t *testing.T) {
	p := startProxy(t, "sleep")
	p.awaitOutput(t, "[sleep]")
	_ = p.conn.Close()
	if signal := <-p.kernel.ended; signal != unix.SIGKILL {
		t.Errorf("it got %v", signal)
	}
}

func TestAnExecThatCannotStartSaysWhy(t *testing.T) {
	p := startProxy(t)
	code := <-p.code
	if output := string(must(io.ReadAll(p.output))); code != Failed || !strings.Contains(output, "no arguments") {
		t.Errorf("got %d, %q", code, output)
	}
}

func TestOnlyRootCanReachTheSupervisor(t *testing.T) {
	dir := t.TempDir()
	defer must(openSocket(dir, listen)).Close()
	if mode := must(os.Stat(dir + "/" + socketName)).Mode().Perm(); mode != 0o600 {
		t.Errorf("the socket's mode is %v", mode)
	}
}

func TestASupervisorMustStartFromProc(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := VerifySupervisor(os.Getpid()); err == nil {
		t.Error("an ordinary folder passed for /proc")
	}
	t.Chdir("/proc")
	if err := VerifySupervisor(os.Getpid()); err != nil {
		t.Error(err)
	}
}
