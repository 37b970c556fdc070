package container

import (
	"errors"
	"fmt"
	"hardened/internal/children"
	"hardened/internal/plaintext"
	"hardened/sandbox/internal/lasting"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Child is a process that we have started in the container.
type Child struct {
	// PID is its id in the sandbox.
	PID int
	// Input is its stdin or its terminal. It is nil if that stdin is empty.
	Input   *os.File
	Outputs map[lasting.Stream]*os.File
	// HasRelay means that its output reaches us through another process, and so may come after its exit.
	HasRelay bool

	onHost *children.Child
	// control is nil unless it runs on a guest kernel, and onHost only stands in for it.
	control *os.File
	// sent has a bit for each signal that went through control.
	sent atomic.Uint64
	// hasMetOOMKill reports whether the kernel has killed for memory in the sandbox since it started.
	hasMetOOMKill func() bool
}

// makePipes fills in the process's ends.
func (c *Child) makePipes(stdio *[3]*os.File, hasStdin bool) error {
	var errs [3]error
	if hasStdin {
		stdio[0], c.Input, errs[0] = newPipe()
	} else {
		stdio[0], errs[0] = os.Open(os.DevNull)
	}
	c.Outputs[lasting.Stdout], stdio[1], errs[1] = newPipe()
	c.Outputs[lasting.Stderr], stdio[2], errs[2] = newPipe()
	return errors.Join(errs[:]...)
}

// newPipe lets a process open it again, as /dev/stdout, whatever user that becomes. No path leads others to it.
func newPipe() (from, into *os.File, err error) {
	if from, into, err = os.Pipe(); err == nil {
		err = from.Chmod(0o666)
	}
	return from, into, err
}

// readPID comes before the wait, so the id is still the child's.
func (c *Child) readPID() (err error) {
	if c.IsInGuest() {
		text := make([]byte, 16)
		size, _ := c.control.Read(text)
		if c.PID, err = strconv.Atoi(string(text[:size])); err != nil {
			return errors.New("the sandbox's kernel did not start the process")
		}
		return nil
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.onHost.PID))
	if err != nil {
		return err
	}
	_, rest, _ := strings.Cut(string(status), "\nNSpid:") // the kernel escapes a line break in the name
	line, _, _ := strings.Cut(rest, "\n")
	c.PID, err = strconv.Atoi(line[strings.LastIndexByte(line, '\t')+1:])
	return err
}

// abort returns what a process that did not start has said about that, if anything.
func (c *Child) abort() error {
	_ = c.onHost.Signal(unix.SIGKILL)
	c.onHost.Wait()
	output := c.Outputs[lasting.Stderr]
	_ = output.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	text := make([]byte, 512)
	if size, _ := output.Read(text); size > 0 {
		return errors.New(plaintext.Line(string(text[:size])))
	}
	return nil
}

// IsInGuest reports whether it runs on a guest kernel.
func (c *Child) IsInGuest() bool { return c.control != nil }

// Signal is for its process group, and SIGKILL for its whole session. It fails once the process has ended.
func (c *Child) Signal(signal syscall.Signal) error {
	if !c.IsInGuest() {
		return c.onHost.SignalGroup(signal)
	}
	c.sent.Or(1 << (signal - 1))
	_, err := c.control.Write([]byte{byte(signal)})
	return err
}

// Wait reaps it. A guest kernel gives only a code, which is taken for a signal if we have sent that.
func (c *Child) Wait() lasting.Exit {
	status := c.onHost.WaitStatus()
	exit := lasting.Exit{Code: status.ExitStatus()}
	if status.Signaled() {
		exit = lasting.Exit{Code: 128 + int(status.Signal()), Signal: int(status.Signal())}
	} else if signal := exit.Code - 128; signal > 0 && c.sent.Load()&(1<<(signal-1)) != 0 {
		exit.Signal = signal
	}
	exit.IsOutOfMemory = exit.Code == 128+int(unix.SIGKILL) && c.hasMetOOMKill()
	return exit
}

// Close closes our ends of all its files.
func (c *Child) Close() {
	closeAll(c.Input, c.control)
	for _, output := range c.Outputs {
		_ = output.Close()
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
