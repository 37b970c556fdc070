package stdio

import (
	"errors"
	"fmt"
	"hardened/internal/fdpass"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/containerd/console"
	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/utils"
	"golang.org/x/sys/unix"
)

// lastOutputWait is how long a terminal may be silent after its process has
// ended. It would not close by itself while a background process holds it.
const lastOutputWait = 200 * time.Millisecond

// terminal relays between the caller's terminal and the one that init makes in the container.
type terminal struct {
	own      console.Console
	socket   *os.File // over which init sends the master
	master   *os.File
	finished atomic.Bool
}

func (c *Connection) prepareTerminal(process *libcontainer.Process) error {
	own, err := ownTerminal()
	if err != nil {
		return err
	}
	ours, theirs, err := utils.NewSockPair("console")
	if err != nil {
		return err
	}
	c.childEnds.Push(closing(theirs))
	c.ownEnds.Push(closing(ours))
	c.terminal, process.ConsoleSocket = &terminal{own: own, socket: ours}, theirs
	if size, err := own.Size(); err == nil && process.ConsoleWidth == 0 {
		process.ConsoleWidth, process.ConsoleHeight = size.Width, size.Height
	}
	return nil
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
	master, err := receiveMaster(t.socket)
	if err != nil {
		return fmt.Errorf("receive the container's terminal: %w", err)
	}
	// The caller's terminal turns newlines into line breaks already.
	err = errors.Join(console.ClearONLCR(uintptr(master)), unix.SetNonblock(master, true))
	t.master = os.NewFile(uintptr(master), "terminal")
	c.ownEnds.Push(closing(t.master))
	if err = errors.Join(err, t.own.SetRaw()); err != nil {
		return err
	}
	c.ownEnds.Push(func() { _ = t.own.Reset() })
	go func() { _, _ = io.Copy(t.master, os.Stdin) }()
	c.output.Go(func() { _, _ = io.Copy(os.Stdout, t) })
	return nil
}

func receiveMaster(socket *os.File) (int, error) {
	conn, err := net.FileConn(socket)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	_, fds, err := fdpass.Receive(conn.(*net.UnixConn), make([]byte, unix.PathMax))
	if err != nil || len(fds) != 1 {
		fdpass.CloseAll(fds)
		return 0, errors.Join(errors.New("init sent none"), err)
	}
	return fds[0], nil
}

func (t *terminal) Read(buffer []byte) (int, error) {
	if t.finished.Load() {
		t.finish()
	}
	return t.master.Read(buffer)
}

func (t *terminal) finish() {
	if t.finished.Store(true); t.master != nil {
		_ = t.master.SetReadDeadline(time.Now().Add(lastOutputWait))
	}
}

// Resize gives the container's terminal the size of the caller's.
func (c *Connection) Resize() {
	t := c.terminal
	if t == nil || t.master == nil {
		return
	}
	size, err := t.own.Size()
	raw, rawErr := t.master.SyscallConn()
	if err == nil && rawErr == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Height, Col: size.Width})
		})
	}
}
