package stdio

import (
	"errors"
	"fmt"
	"hardened/internal/fdpass"
	"hardened/internal/linux"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/containerd/console"
	"github.com/opencontainers/runc/libcontainer"
	"golang.org/x/sys/unix"
)

// lastOutputWait is how long a terminal may be silent after its process has
// ended. It would not close by itself while a background process holds it.
const lastOutputWait = 200 * time.Millisecond

// terminal relays between the caller's terminal and the one that init makes in the container.
type terminal struct {
	own      console.Console
	master   *os.File
	finished atomic.Bool
}

func (c *Connection) prepareTerminal(process *libcontainer.Process) error {
	own, err := ownTerminal()
	if err != nil {
		return err
	}
	c.terminal = &terminal{own: own}
	if size, err := own.Size(); err == nil && process.ConsoleWidth == 0 {
		process.ConsoleWidth, process.ConsoleHeight = size.Width, size.Height
	}
	return c.awaitMaster(process)
}

func (c *Connection) awaitMaster(process *libcontainer.Process) (err error) {
	if c.masterSocket, process.ConsoleSocket, err = fdpass.SocketPair(unix.SOCK_STREAM); err == nil {
		c.childEnds.PushClose(process.ConsoleSocket)
		c.ownEnds.PushClose(c.masterSocket)
	}
	return err
}

// TakeTerminal returns the master of a started process's terminal, in non-blocking mode.
// It is nil if the process has none.
func (c *Connection) TakeTerminal() (*os.File, error) {
	if c.masterSocket == nil {
		return nil, nil
	}
	_, fds, err := fdpass.Receive(c.masterSocket, make([]byte, unix.PathMax))
	if len(fds) == 1 {
		err = unix.SetNonblock(fds[0], true)
	} else {
		err = errors.Join(errors.New("init sent none"), err)
	}
	if err != nil {
		fdpass.CloseAll(fds)
		return nil, fmt.Errorf("receive the container's terminal: %w", err)
	}
	return os.NewFile(uintptr(fds[0]), "terminal"), nil
}

func ownTerminal() (console.Console, error) {
	for _, file := range []*os.File{os.Stderr, os.Stdout, os.Stdin} {
		if own, err := console.ConsoleFromFile(file); err == nil {
			return own, nil
		}
	}
	file, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("the process asks for a terminal, and the runtime has none: %w", err)
	}
	return console.ConsoleFromFile(file)
}

func (c *Connection) relayTerminal() error {
	t := c.terminal
	master, err := c.TakeTerminal()
	if err != nil {
		return err
	}
	t.master = master
	c.ownEnds.PushClose(master)
	// The caller's terminal turns newlines into line breaks already.
	keepNewlines := func(fd int) error { return console.ClearONLCR(uintptr(fd)) }
	if err := errors.Join(linux.Control(master, keepNewlines), t.own.SetRaw()); err != nil {
		return err
	}
	c.ownEnds.Push(func() { _ = t.own.Reset() })
	go func() { _, _ = io.Copy(t.master, os.Stdin) }()
	c.output.Go(func() { _, _ = io.Copy(os.Stdout, t) })
	return nil
}

func (t *terminal) Read(buffer []byte) (int, error) {
	if t.finished.Load() {
		t.finish()
	}
	return t.master.Read(buffer)
}

func (t *terminal) finish() {
	t.finished.Store(true)
	if t.master != nil {
		_ = t.master.SetReadDeadline(time.Now().Add(lastOutputWait))
	}
}

// Resize gives the container's terminal the size of the caller's.
func (c *Connection) Resize() {
	t := c.terminal
	if t == nil || t.master == nil {
		return
	}
	if size, err := t.own.Size(); err == nil {
		_ = SetSize(t.master, size.Width, size.Height)
	}
}

// SetSize resizes a terminal.
func SetSize(master *os.File, width, height uint16) error {
	return linux.Control(master, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: height, Col: width})
	})
}
